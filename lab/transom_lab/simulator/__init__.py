"""Seeded, simulated people in front of simulated depth cameras."""
