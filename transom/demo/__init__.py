"""Simulated people at simulated doors, for `transom demo` and for tests."""
