"""Finding the points near a point.

A face is a relief, so the grid spans x and y only. Neighbours are copied side by side, where a kernel
can weigh a whole vector register of them at a time; that beats a tree's tighter bounds.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_server.recognition.kernel import inner, kernel

CELL_POINTS, MOST_REACH = 6, 4
"""Smaller cells offer fewer needless neighbours, but a cell's points share the cost of gathering them."""

MAX_SIDE = 255
"""Cells grow rather than exceed this many to a side, so that a stray point cannot make the grid huge."""

LANES = 16
FAR_AWAY_MM = 1e6
"""Neighbours are padded with points this far off, so that no loop over them ends in a slow remainder."""


class Grid(NamedTuple):
    """Points sorted by cell. Cell `c` holds `fields[:, starts[c] : starts[c + 1]]`."""

    fields: Floats
    """A float32 row each for x, y, z and whatever else the points carry."""
    starts: Indices
    corner_mm: tuple[float, float]
    cell_mm: float
    side: int
    reach: int
    """Cells to a search radius."""


def grid_of(fields: Floats, radius_mm: float) -> Grid:
    """Sort at least one finite point, as float32 rows of x, y, z and more, for searches of this radius."""
    (left, top), (right, bottom) = fields[:2].min(axis=1).tolist(), fields[:2].max(axis=1).tolist()
    width_mm, height_mm = right - left, bottom - top
    best_mm = sqrt(CELL_POINTS * width_mm * height_mm / fields.shape[1])
    reach = int(radius_mm / max(best_mm, radius_mm / MOST_REACH)) or 1
    cell_mm = max(radius_mm / reach, width_mm / MAX_SIDE, height_mm / MAX_SIDE)
    side = int(max(width_mm, height_mm) / cell_mm) + 1
    grid = Grid(np.empty_like(fields), np.zeros(side * side + 1, np.int64), (left, top), cell_mm, side, reach)
    _sort(fields, np.empty(fields.shape[1], np.uint32), grid)
    return grid


@kernel
def _sort(fields: Floats, places: Indices, grid: Grid) -> None:
    starts, ordered = grid.starts, grid.fields
    for i in range(len(places)):  # Kept apart from the counting, this vectorises.
        places[i] = cell_at(grid, fields[0, i], fields[1, i])
    for cell in places:
        starts[cell] += 1
    for cell in range(len(starts) - 1):
        starts[cell + 1] += starts[cell]
    for i in range(len(places) - 1, -1, -1):
        place = starts[places[i]] - 1
        starts[places[i]], places[i] = place, place
    for field in range(len(fields)):
        for i in range(len(places)):
            ordered[field, places[i]] = fields[field, i]


@inner
def room_for(grid: Grid, rows: int) -> Floats:
    """For `gather` to fill: every point, and the padding."""
    return np.empty((rows, grid.fields.shape[1] + LANES), np.float32)


@inner
def cell_at(grid: Grid, x_mm: float, y_mm: float) -> np.int64:
    """The cell that holds a position, or the nearest one."""
    last = grid.side - 1.0
    column = min(max((x_mm - grid.corner_mm[0]) / grid.cell_mm, 0.0), last)
    row = min(max((y_mm - grid.corner_mm[1]) / grid.cell_mm, 0.0), last)
    return np.int64(np.int32(np.floor(row) * grid.side + np.floor(column)))


@inner
def gather(grid: Grid, cell: int | np.int64, near: Floats) -> int:
    """Copy into `near` every point that may be within the radius of a cell, then padding, and count all."""
    row, column = cell // grid.side, cell % grid.side
    left, right = max(column - grid.reach, 0), min(column + grid.reach + 1, grid.side)
    count, fields = 0, grid.fields
    for strip in range(max(row - grid.reach, 0), min(row + grid.reach + 1, grid.side)):
        first, end = grid.starts[strip * grid.side + left], grid.starts[strip * grid.side + right]
        for field in range(len(near)):
            for j in range(end - first):
                near[field, np.uint64(count + j)] = fields[field, np.uint64(first + j)]
        count += end - first
    padded = (count + LANES - 1) // LANES * LANES
    for field in range(len(near)):
        for j in range(count, padded):
            near[field, j] = FAR_AWAY_MM
    return padded
