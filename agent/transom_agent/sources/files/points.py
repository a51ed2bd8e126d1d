"""Points and their colours, from the columns that cloud files store."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from transom_protocol.arrays import ColourImage

COLOUR_FIELDS = (("rgb",), ("rgba",), ("r", "g", "b"), ("red", "green", "blue"))
UNNAMED_COLUMNS = {
    4: ("x", "y", "z", "rgb"),
    6: ("x", "y", "z", "r", "g", "b"),
    7: ("x", "y", "z", "r", "g", "b", "a"),
}
MOST_COLUMNS = 16


class Cloud(NamedTuple):
    points: NDArray[Any]
    """N × 3, in the file's unit. Missing points are NaN or zero."""
    colours: ColourImage | None = None
    """N × RGB."""
    grid: tuple[int, int] | None = None
    """Rows and columns, if the points are organised."""


def usual_names(columns: int) -> tuple[str, ...]:
    """What the first columns of a table without a header are."""
    if not 3 <= columns <= MOST_COLUMNS:
        raise ValueError(f"has {columns} values a row, where X Y Z and perhaps RGB were expected")
    return UNNAMED_COLUMNS.get(columns, ("x", "y", "z"))


def cloud_from_fields(fields: Mapping[str, NDArray[Any]], grid: tuple[int, int] | None = None) -> Cloud:
    """The cloud in a file's columns, which have lower-case names."""
    if not fields.keys() >= {"x", "y", "z"}:
        raise ValueError("the points have no x, y and z fields")
    colours = None
    for names in COLOUR_FIELDS:
        if fields.keys() >= set(names):
            columns = [fields[name] for name in names]
            colours = _unpack_colours(*columns) if len(names) == 1 else _channel_colours(np.stack(columns, 1))
    with np.errstate(all="ignore"):
        return Cloud(np.stack([fields[axis] for axis in "xyz"], axis=1), colours, grid)


def _unpack_colours(packed: NDArray[Any]) -> ColourImage | None:
    """PCL's single `rgb` column: 0xRRGGBB as a whole number, or as the bits of a float."""
    with np.errstate(all="ignore"):
        sizes = abs(packed[np.isfinite(packed)].astype(np.float64))
        if sizes.size and ((sizes < 1e-37) | (sizes > 1e37)).all():
            bits = packed.astype(np.float32).view(np.uint32)
        elif sizes.size and sizes.max() > 0xFFFF:
            bits = np.nan_to_num(packed).astype(np.int64).astype(np.uint32)
        else:
            return None  # An intensity, or a label.
    return (bits[:, None] >> np.array([16, 8, 0], np.uint32)).astype(np.uint8) if bits.any() else None


def _channel_colours(channels: NDArray[Any]) -> ColourImage | None:
    """Three columns from 0 to 255, or from 0 to 1. With negative values they are normals."""
    with np.errstate(all="ignore"):
        channels = np.nan_to_num(channels.astype(np.float64))
    if not channels.any() or channels.min() < 0 or channels.max() > 255:
        return None
    return np.array(np.rint(channels * (255 if channels.max() <= 1 else 1)), np.uint8)
