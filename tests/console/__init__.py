"""The console in headless Chromium. A package, so that its one server and browser end with it."""
