"""A face unwrapped: its distance from the middle of the head, by direction, on a square grid.

Unlike a view from the front, this keeps the cheeks of a face in profile and the jaw of a lifted one.
Columns are closest around the nose (3 mm), and spread out towards the ears.
"""

from math import floor, sin, sqrt

import numpy as np

from transom_protocol.arrays import Floats
from transom_server.kernel import kernel

CELLS = 64
CENTRE_MM = (0.0, 2.0, 98.0)
WIDEST_RAD = 1.6
HIGHEST_RAD = 1.05
SQUEEZE = 0.9
"""The smaller, the more columns go to the nose."""

# Cells are spaced by the sine of half the angle, which takes only square roots to compute.
_MIDDLE = (CELLS - 1) / 2
_COLUMN_SCALE = _MIDDLE * sqrt(1 + (SQUEEZE / sin(WIDEST_RAD / 2)) ** 2)
_ROW_SCALE = _MIDDLE / sin(HIGHEST_RAD / 2)


def directions() -> Floats:
    """Each cell's unit vector from the centre."""
    rows, columns = np.indices((CELLS, CELLS)) - _MIDDLE
    around = 2 * np.arcsin(SQUEEZE * columns / np.sqrt(_COLUMN_SCALE**2 - columns**2))
    down = 2 * np.arcsin(rows / _ROW_SCALE)
    return np.dstack([np.sin(around) * np.cos(down), np.sin(down), -np.cos(around) * np.cos(down)])


def folded(charts: Floats) -> Floats:
    """The sums of blocks of two by two cells and of their mirror images, in a row for each chart."""
    half, leading = CELLS // 2, charts.shape[:-2]
    halves = charts[..., :half] + charts[..., : half - 1 : -1]
    rows = halves[..., ::2, :] + halves[..., 1::2, :]
    blocks: Floats = (rows[..., ::2] + rows[..., 1::2]).reshape(*leading, -1)
    return blocks


@kernel
def unwrap(points_mm: Floats, base_mm: Floats, reach_mm: float) -> Floats:
    """Two charts of the points within reach of a base surface: their height above it, and their number."""
    charts = np.zeros((2, CELLS, CELLS), np.float32)
    for i in range(len(points_mm)):
        x, y, z = (
            points_mm[i, 0] - CENTRE_MM[0],
            points_mm[i, 1] - CENTRE_MM[1],
            points_mm[i, 2] - CENTRE_MM[2],
        )
        level = sqrt(x * x + z * z)
        height = sqrt(level * level + y * y)
        column = _MIDDLE + _COLUMN_SCALE * x / sqrt(SQUEEZE**2 * 2 * level * (level - z) + x * x)
        row = _MIDDLE + _ROW_SCALE * y / sqrt(2 * height * (height + level))
        if not (0 <= column < CELLS - 1 and 0 <= row < CELLS - 1):
            continue
        r, c = floor(row), floor(column)
        down, across = (1 - (row - r), row - r), (1 - (column - c), column - c)
        for j in range(2):
            for k in range(2):
                height -= down[j] * across[k] * base_mm[r + j, c + k]
        if abs(height) < reach_mm:
            for j in range(2):
                for k in range(2):
                    charts[0, r + j, c + k] += down[j] * across[k] * height
                    charts[1, r + j, c + k] += down[j] * across[k]
    charts[0] /= charts[1] + 1e-3
    return charts
