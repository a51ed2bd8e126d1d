"""From someone's frames to a stored look: one path for the console, a camera and files."""
