"""The way to the server: authenticated, encrypted, and never more than a moment behind."""
