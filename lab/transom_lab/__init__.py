"""Simulation, training, evaluation and benchmarks."""
