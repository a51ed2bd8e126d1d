"""Measures methods on labelled frames, deciding as the product does."""
