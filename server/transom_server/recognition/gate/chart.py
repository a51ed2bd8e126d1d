"""A face unwrapped: its distance from the middle of the head, by direction, on a square grid.

Unlike a view from the front, this keeps the cheeks of a face in profile and the jaw of a lifted one.
Columns are closest around the nose (3 mm), and spread out towards the ears.
"""

from math import sin, sqrt

import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_server.recognition.kernel import kernel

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

_PAIRED = np.eye(CELLS // 2, dtype=np.float32).repeat(2, axis=1)
_MIRRORED = (_PAIRED + _PAIRED[::-1])[: CELLS // 4].T.copy()


def directions() -> Floats:
    """Each cell's unit vector from the centre."""
    rows, columns = np.indices((CELLS, CELLS)) - _MIDDLE
    around = 2 * np.arcsin(SQUEEZE * columns / np.sqrt(_COLUMN_SCALE**2 - columns**2))
    down = 2 * np.arcsin(rows / _ROW_SCALE)
    return np.dstack([np.sin(around) * np.cos(down), np.sin(down), -np.cos(around) * np.cos(down)])


def folded(charts: Floats) -> Floats:
    """For each chart, the sums of blocks of two by two cells and of their mirror images, in one row."""
    return (_PAIRED @ (charts @ _MIRRORED)).reshape(*charts.shape[:-2], -1)


def unwrap(points_mm: Floats, base_mm: Floats, reach_mm: float) -> Floats:
    """Two charts of the points within reach of a base surface: their height above it, and their number."""
    height, count = charts = np.zeros((2, CELLS, CELLS), np.float32)
    cells, places = np.empty(len(points_mm), np.uint32), np.empty((3, len(points_mm)), np.float32)
    _locate(points_mm.ravel(), cells, places)
    _spread(cells, places, base_mm.ravel(), np.float32(reach_mm), height.ravel(), count.ravel())
    height /= count + 1e-3
    return charts


@kernel
def _locate(flat_mm: Floats, cells: Indices, places: Floats) -> None:
    """Fill in each point's cell, how far down and across that it lies, and how far from the centre."""
    f = np.float32
    for i in range(len(cells)):
        x, y = f(flat_mm[3 * i]) - f(CENTRE_MM[0]), f(flat_mm[3 * i + 1]) - f(CENTRE_MM[1])
        z = f(flat_mm[3 * i + 2]) - f(CENTRE_MM[2])
        level, radius = np.sqrt(x * x + z * z), np.sqrt(x * x + y * y + z * z)
        column = f(_MIDDLE) + f(_COLUMN_SCALE) * x / np.sqrt(f(2 * SQUEEZE**2) * level * (level - z) + x * x)
        row = f(_MIDDLE) + f(_ROW_SCALE) * y / np.sqrt(f(2) * radius * (radius + level))
        inside = (column >= 0) & (column < f(CELLS - 1)) & (row >= 0) & (row < f(CELLS - 1))
        cells[i] = np.int32(np.floor(row) * f(CELLS) + np.floor(column) if inside else f(0))
        places[0, i], places[1, i] = row - np.floor(row), column - np.floor(column)
        places[2, i] = radius if inside else f(np.inf)


@kernel
def _spread(
    cells: Indices, places: Floats, base: Floats, reach_mm: np.float32, heights: Floats, counts: Floats
) -> None:
    """Share each point between the four cells around it."""
    kept, one = 0, np.float32(1)
    for i in range(len(cells)):
        cell, down, across, at = cells[i], places[0, i], places[1, i], np.uint32(kept)
        upper = base[cell] + across * (base[cell + 1] - base[cell])
        lower = base[cell + CELLS] + across * (base[cell + CELLS + 1] - base[cell + CELLS])
        height = places[2, i] - upper - down * (lower - upper)
        cells[at], places[0, at], places[1, at], places[2, at] = cell, down, across, height
        kept += abs(height) < reach_mm  # Or else the next point overwrites it.
    for i in range(kept):
        cell, down, across, height = cells[i], places[0, i], places[1, i], places[2, i]
        for first, row_share in ((cell + 0, one - down), (cell + CELLS, down)):
            for corner, share in ((first, row_share * (one - across)), (first + 1, row_share * across)):
                heights[corner] += share * height
                counts[corner] += share
