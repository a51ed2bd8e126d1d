"""Finds a face in colour that does not line up with its depth. It needs OpenCV, which an agent may lack."""
