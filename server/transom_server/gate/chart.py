"""A face unwrapped: its distance from the middle of the head, by direction, on a square grid.

Unlike a view from the front, this keeps the cheeks of a face in profile and the jaw of a lifted one.
Columns are closest around the nose (3 mm), and spread out towards the ears.
"""

from math import asinh, atan2, floor, sqrt

import numpy as np

from transom_protocol.arrays import Floats
from transom_server.kernel import kernel

CELLS = 64
CENTRE_MM = (0.0, 2.0, 98.0)
WIDEST_RAD = 1.6
HIGHEST_RAD = 1.05
EVEN_WITHIN_RAD = 0.7

_MIDDLE = (CELLS - 1) / 2
_COLUMNS_PER_UNIT = _MIDDLE / asinh(WIDEST_RAD / EVEN_WITHIN_RAD)
_ROWS_PER_RAD = _MIDDLE / HIGHEST_RAD


def directions() -> Floats:
    """Each cell's unit vector from the centre."""
    rows, columns = np.indices((CELLS, CELLS)) - _MIDDLE
    around, down = EVEN_WITHIN_RAD * np.sinh(columns / _COLUMNS_PER_UNIT), rows / _ROWS_PER_RAD
    return np.dstack([np.sin(around) * np.cos(down), np.sin(down), -np.cos(around) * np.cos(down)])


@kernel
def unwrap(points_mm: Floats, base_mm: Floats, reach_mm: float) -> Floats:
    """Two charts of the points within `reach_mm` of a base surface: their height above it, and their number."""
    charts = np.zeros((2, CELLS, CELLS), np.float32)
    for i in range(len(points_mm)):
        x, y, z = (
            points_mm[i, 0] - CENTRE_MM[0],
            points_mm[i, 1] - CENTRE_MM[1],
            points_mm[i, 2] - CENTRE_MM[2],
        )
        level = sqrt(x * x + z * z)
        column = _MIDDLE + _COLUMNS_PER_UNIT * asinh(atan2(x, -z) / EVEN_WITHIN_RAD)
        row = _MIDDLE + _ROWS_PER_RAD * atan2(y, level)
        if not (0 <= column < CELLS - 1 and 0 <= row < CELLS - 1):
            continue
        r, c = floor(row), floor(column)
        down, across = (1 - (row - r), row - r), (1 - (column - c), column - c)
        height = sqrt(level * level + y * y)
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
