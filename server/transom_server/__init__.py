"""Serves many cameras: gate > experts > evidence per visit > decision."""
