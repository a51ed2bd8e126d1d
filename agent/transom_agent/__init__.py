"""Runs beside the camera: source > find heads > track > cube crop > link."""
