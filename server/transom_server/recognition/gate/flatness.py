"""Tells a picture from a head. Paper and screens, however bent, are straight in one direction."""

from math import atan2, cos, pi, sin, sqrt

import numpy as np

from transom_protocol.arrays import Floats
from transom_server.recognition.gate.linear import least_squares
from transom_server.recognition.kernel import kernel

DISC_RADIUS_MM = 66
PATCH_MM = 11
"""Points are averaged in squares of this size, so that noise does not pass for relief."""
LEAST_PATCHES = 75
MOST_RELIEF_MM = 1.6
"""RMS. A ball the size of a head leaves about 5 mm, and so does a face."""

_SIDE = 2 * DISC_RADIUS_MM // PATCH_MM


def is_sheet(points_mm: Floats, middle_mm: tuple[float, float, float]) -> bool:
    """Whether the surface around a point is flat or bent about one axis. `points_mm` is 3 × N."""
    x, y, z = map(float, middle_mm)
    sums = np.zeros((4, _SIDE * _SIDE), np.float32)
    _add_to_patches(points_mm, x, y, z, sums)
    return _relief_mm(sums) < MOST_RELIEF_MM


@kernel
def _add_to_patches(points_mm: Floats, x: float, y: float, z: float, sums: Floats) -> None:
    """Each patch's sums, as seen towards a point: x and y in radii of the disc, z, and ones."""
    level, distance = sqrt(x * x + z * z), sqrt(x * x + y * y + z * z)
    for i in range(points_mm.shape[1]):
        a, b, c = points_mm[0, i], points_mm[1, i], points_mm[2, i]
        across, ahead = (a * z - c * x) / level, (a * x + c * z) / level
        down, away = (b * level - ahead * y) / distance, (b * y + ahead * level) / distance - distance
        if across * across + down * down < DISC_RADIUS_MM**2:
            column = min(int((across + DISC_RADIUS_MM) / PATCH_MM), _SIDE - 1)
            patch = min(int((down + DISC_RADIUS_MM) / PATCH_MM), _SIDE - 1) * _SIDE + column
            sums[0, patch] += across / DISC_RADIUS_MM
            sums[1, patch] += down / DISC_RADIUS_MM
            sums[2, patch] += away
            sums[3, patch] += 1


@kernel
def _relief_mm(sums: Floats) -> float:
    """What the best-fitting sheet leaves of the patches' means; infinite if too few are seen to tell."""
    terms, patches = np.empty((8, sums.shape[1]), np.float32), np.float32(0)
    for i in range(sums.shape[1]):  # An empty patch makes a column of zeros, which has no say.
        seen, count = min(sums[3, i], np.float32(1)), max(sums[3, i], np.float32(1))
        x, y, z = sums[0, i] / count, sums[1, i] / count, sums[2, i] / count
        terms[1, i], terms[2, i], terms[3, i], terms[4, i], terms[5, i] = x * x, x * y, y * y, x, y
        terms[6, i], terms[7, i], patches = seen, z, patches + seen
    if patches < LEAST_PATCHES:
        return np.inf
    quadric = least_squares(terms[1:], 0.0)
    angle = atan2(quadric[1], quadric[0] - quadric[2]) / 2 + (pi / 2 if quadric[0] + quadric[2] < 0 else 0)
    cosine, sine, squares = cos(angle), sin(angle), 0.0
    for i in range(sums.shape[1]):
        around, along = terms[4, i] * cosine + terms[5, i] * sine, terms[5, i] * cosine - terms[4, i] * sine
        square = around * around
        terms[0, i], terms[1, i], terms[2, i], terms[3, i] = around, square, square * around, square * square
        terms[4, i], terms[5, i] = along, along * around
    weights = least_squares(terms, 0.0)
    for i in range(sums.shape[1]):
        left_mm = float(terms[7, i])
        for k in range(len(weights)):
            left_mm -= weights[k] * terms[k, i]
        squares += left_mm * left_mm
    return sqrt(squares / patches)
