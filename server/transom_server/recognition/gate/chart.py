"""A face unwrapped: its distance from the middle of the head, by direction, on a square grid.

Unlike a view from the front, this keeps the cheeks of a face in profile and the jaw of a lifted one.
Columns are closest around the nose (3 mm), and spread out towards the ears.
"""

from math import sin, sqrt

import numpy as np

from transom_protocol.arrays import Floats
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


def directions() -> Floats:
    """Each cell's unit vector from the centre."""
    rows, columns = np.indices((CELLS, CELLS)) - _MIDDLE
    around = 2 * np.arcsin(SQUEEZE * columns / np.sqrt(_COLUMN_SCALE**2 - columns**2))
    down = 2 * np.arcsin(rows / _ROW_SCALE)
    return np.dstack([np.sin(around) * np.cos(down), np.sin(down), -np.cos(around) * np.cos(down)])


@kernel
def folded(chart: Floats) -> Floats:
    """The sums of blocks of two by two cells and of their mirror images, in one row."""
    blocks = np.zeros(CELLS * CELLS // 8, np.float32)
    for row in range(CELLS):
        for column in range(CELLS // 2):
            blocks[row // 2 * CELLS // 4 + column // 2] += chart[row, column] + chart[row, CELLS - 1 - column]
    return blocks


def unwrap(points_mm: Floats, base_mm: Floats, reach_mm: float) -> Floats:
    """Two charts of the points within reach of a base surface: their height above it, and their number."""
    charts, places = np.zeros((2, CELLS, CELLS), np.float32), np.empty((4, len(points_mm)), np.float32)
    _locate(points_mm.ravel(), places)
    _spread(places, base_mm.ravel(), reach_mm, charts[0].ravel(), charts[1].ravel())
    return charts


@kernel
def _locate(flat_mm: Floats, places: Floats) -> None:
    """Fill in each point's cell or -1, how far down and across that it lies, and how far from the centre."""
    f = np.float32
    for i in range(places.shape[1]):
        x, y = f(flat_mm[3 * i]) - f(CENTRE_MM[0]), f(flat_mm[3 * i + 1]) - f(CENTRE_MM[1])
        z = f(flat_mm[3 * i + 2]) - f(CENTRE_MM[2])
        level, radius = np.sqrt(x * x + z * z), np.sqrt(x * x + y * y + z * z)
        column = f(_MIDDLE) + f(_COLUMN_SCALE) * x / np.sqrt(f(2 * SQUEEZE**2) * level * (level - z) + x * x)
        row = f(_MIDDLE) + f(_ROW_SCALE) * y / np.sqrt(f(2) * radius * (radius + level))
        inside = (column >= 0) & (column < f(CELLS - 1)) & (row >= 0) & (row < f(CELLS - 1))
        places[0, i] = np.floor(row) * f(CELLS) + np.floor(column) if inside else f(-1)
        places[1, i], places[2, i], places[3, i] = row - np.floor(row), column - np.floor(column), radius


@kernel
def _spread(places: Floats, base: Floats, reach_mm: float, heights: Floats, counts: Floats) -> None:
    """Share each point between the four cells around it."""
    for i in range(places.shape[1]):
        cell, down, across, height = int(places[0, i]), places[1, i], places[2, i], places[3, i]
        if cell < 0:
            continue
        both = down * across
        corners = (
            (np.uint32(cell), np.float32(1) - down - across + both),
            (np.uint32(cell + 1), across - both),
            (np.uint32(cell + CELLS), down - both),
            (np.uint32(cell + CELLS + 1), both),
        )
        for corner, share in corners:
            height -= share * base[corner]
        if abs(height) < reach_mm:
            for corner, share in corners:
                heights[corner] += share * height
                counts[corner] += share
    for cell in range(len(heights)):
        counts[cell] = max(counts[cell], np.float32(0))
        heights[cell] /= counts[cell] + np.float32(1e-3)
