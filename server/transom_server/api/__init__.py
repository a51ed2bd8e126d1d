"""The HTTP API, which also serves the console's files."""
