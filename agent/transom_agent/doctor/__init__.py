"""Checks of a camera: its sensor, its link, and a test walk."""
