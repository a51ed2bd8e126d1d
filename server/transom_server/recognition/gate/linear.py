"""Least squares for a handful of unknowns, inside a kernel."""

import numpy as np

from transom_protocol.arrays import Floats
from transom_server.recognition.kernel import inner


@inner
def least_squares(terms: Floats, damping: float) -> Floats:
    """The weights with which the other rows best add up to the last. Damping draws them to zero."""
    unknowns = len(terms) - 1
    system = np.empty((unknowns + 1, unknowns + 1))
    for a in range(unknowns):
        for b in range(a, unknowns + 1):
            system[a, b] = system[b, a] = dot(terms[a], terms[b])
        system[a, a] += damping
    for a in range(unknowns):  # Gauss-Jordan. A positive definite system needs no pivoting.
        for b in range(unknowns):
            factor = system[b, a] / system[a, a] if a != b else 0.0
            for c in range(a, unknowns + 1):
                system[b, c] -= factor * system[a, c]
    for a in range(unknowns):
        system[unknowns, a] = system[a, unknowns] / system[a, a]
    return system[unknowns, :unknowns]


@inner
def dot(one: Floats, other: Floats) -> float:
    total = np.float32(0)
    for i in range(len(one)):
        total += one[i] * other[i]
    return float(total)
