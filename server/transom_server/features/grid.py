"""Finding the points near a point.

A face is a relief, so the grid spans x and y only. Neighbours are copied side by side, where a kernel
can weigh a whole vector register of them at a time; that beats a tree's tighter bounds.
"""

from typing import NamedTuple

import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_server.kernel import kernel

REACH = 2
"""Cells to a search radius."""

MAX_SIDE = 255
"""Cells grow rather than exceed this many to a side, so that a cell's number fits 16 bits."""


class Grid(NamedTuple):
    """Points sorted by cell. Cell `c` holds `fields[:, starts[c] : starts[c + 1]]`."""

    fields: Floats
    """A float32 row each for x, y, z and whatever else the points carry."""
    starts: Indices
    corner_mm: tuple[float, float]
    cell_mm: float
    side: int


def grid_of(fields: Floats, radius_mm: float) -> Grid:
    """Sort at least one finite point, given as rows of x, y, z and more, for searches of this radius."""
    corner_mm = fields[:2].min(axis=1, keepdims=True)
    from_corner_mm = fields[:2] - corner_mm
    cell_mm = max(radius_mm / REACH, float(from_corner_mm.max()) / MAX_SIDE)
    column, row = (from_corner_mm / cell_mm).astype(np.uint16)
    side = int(max(column.max(), row.max())) + 1
    cells = row * side + column
    starts = np.zeros(side * side + 1, np.int64)
    np.bincount(cells, minlength=side * side).cumsum(out=starts[1:])
    by_cell = fields.take(cells.argsort(kind="stable"), axis=1)
    return Grid(
        np.ascontiguousarray(by_cell, np.float32), starts, (*corner_mm[:, 0].tolist(),), cell_mm, side
    )


@kernel
def cell_at(grid: Grid, x_mm: float, y_mm: float) -> int:
    """The cell that holds a position, or the nearest one."""
    last = grid.side - 1.0
    column = min(max((x_mm - grid.corner_mm[0]) / grid.cell_mm, 0.0), last)
    row = min(max((y_mm - grid.corner_mm[1]) / grid.cell_mm, 0.0), last)
    return int(row) * grid.side + int(column)


@kernel
def gather(grid: Grid, cell: int, near: Floats) -> int:
    """Copy into `near` every point that may be within the radius of a cell, and count them."""
    row, column = cell // grid.side, cell % grid.side
    left, right = max(column - REACH, 0), min(column + REACH + 1, grid.side)
    count = 0
    for strip in range(max(row - REACH, 0), min(row + REACH + 1, grid.side)):
        first, end = grid.starts[strip * grid.side + left], grid.starts[strip * grid.side + right]
        for field in range(len(near)):
            source, target = grid.fields[field, first:end], near[field, count:]
            for j in range(end - first):
                target[j] = source[j]
        count += end - first
    return count
