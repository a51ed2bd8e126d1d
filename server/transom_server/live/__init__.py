"""For an operator who is watching a camera: its faces as pictures, and enrolment in front of it."""
