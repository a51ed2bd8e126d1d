"""Depth frames as other programs save them: one loader per format."""
