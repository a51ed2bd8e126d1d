"""Tells a picture from a head. Paper and screens, however bent, are straight in one direction."""

import numpy as np

from transom_protocol.arrays import Floats
from transom_protocol.pose import line_of_sight

DISC_RADIUS_MM = 66
PATCH_MM = 11
"""Points are averaged in squares of this size, so that noise does not pass for relief."""
LEAST_PATCHES = 75
MOST_RELIEF_MM = 1.6
"""RMS. A ball the size of a head leaves about 5 mm, and so does a face."""

_SIDE = 2 * DISC_RADIUS_MM // PATCH_MM


def is_sheet(points_mm: Floats, middle_mm: tuple[float, float, float]) -> bool:
    """Whether the surface around a point, in the camera frame, is flat or bent about one axis."""
    seen = (points_mm - middle_mm) @ line_of_sight(middle_mm)
    seen = seen[seen[:, 0] ** 2 + seen[:, 1] ** 2 < DISC_RADIUS_MM**2]
    patch = ((seen[:, :2] + DISC_RADIUS_MM) / PATCH_MM).astype(int) @ (1, _SIDE)
    counts = np.bincount(patch)
    if np.count_nonzero(counts) < LEAST_PATCHES:
        return False
    x, y, z = (np.bincount(patch, column)[counts > 0] / counts[counts > 0] for column in seen.T)
    x, y = x / DISC_RADIUS_MM, y / DISC_RADIUS_MM

    xx, xy, yy = _fit([x * x, x * y, y * y, x, y, x**0], z)[0][:3]
    angle = np.arctan2(xy, xx - yy) / 2 + (np.pi / 2 if xx + yy < 0 else 0)
    around, along = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    _, relief = _fit([*(around**power for power in range(5)), along, along * around], z)
    return bool(np.sqrt(np.mean(relief**2)) < MOST_RELIEF_MM)


def _fit(terms: list[Floats], z: Floats) -> tuple[Floats, Floats]:
    basis = np.array(terms)
    weights = np.linalg.solve(basis @ basis.T, basis @ z)
    return weights, z - weights @ basis
