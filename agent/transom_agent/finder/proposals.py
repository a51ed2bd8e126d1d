"""Where the network need look: only where something of about a head's size stands out."""

from collections.abc import Iterator
from itertools import pairwise, product
from math import ceil, inf

import numpy as np

from transom_agent.finder.features import CELL_MM, Window
from transom_agent.frame import Frame
from transom_protocol.arrays import DepthImage, Indices, Mask

BANDS_MM = (430, 575, 770, 1030, 1380, 1700)
BAND_RATIO = 1.17
"""A band takes in distances within this ratio of its own. The network is trained on as much.
The last band lets the gate say "too far"."""

SAMPLE_MM, LEAST_SAMPLES = 24, 6
"""Even a face cropped to its middle has this many samples."""
CLEARANCE_CELLS, STANDS_OUT_MM = 8, 45
"""A little over a head's width to the side, the scene must lie further back than a sensor's noise."""
STRAIGHT_MM = 8
"""No line on a head stays this close to straight for 190 mm."""
MARGIN_MM = 75
"""Half a head, so that the network sees the outline too."""

BULGE_MM, STEP_MM, FALLS_AWAY_MM = 12, 100, 25
"""Over two samples to each side, a head bulges by more than the first, and has no step like the second."""
MARGIN_OF_BULGE_MM = 110
"""From a forehead or a nose to past the outline."""

_NO_READING = 1 << 17
_INNER = slice(CLEARANCE_CELLS, -CLEARANCE_CELLS)
_DIRECTIONS = np.array([step for step in product((-1, 0, 1), repeat=2) if any(step)])
_LINES = np.multiply.outer((2, 5, 8), _DIRECTIONS)
_RINGS = np.rint(np.multiply.outer((2, 4, 7), _DIRECTIONS / np.hypot(*_DIRECTIONS.T)[:, None])).astype(int)
"""Rows and columns from a sample, by distance and direction. Reversed, each direction is its opposite."""


def proposals(frame: Frame, band_mm: int) -> Iterator[Window]:
    """In one of `BANDS_MM`, windows around whatever has free space on two of its left, right and top.

    The last band holds most of a room's furniture, and no one can be recognised there. So there it must
    also bulge as a head does, a test that would lose a picture of a face, or a face full of holes.
    """
    camera, (step, samples, in_band) = frame.intrinsics, _sampled(frame, band_mm, inf)
    if np.count_nonzero(in_band) < LEAST_SAMPLES:
        return
    padded = np.full([side + 2 * CLEARANCE_CELLS for side in samples.shape], _NO_READING, np.int32)
    np.copyto(padded[_INNER, _INNER], samples, where=samples > 0)
    rows, columns = _standing_out(padded, in_band)
    if band_mm == BANDS_MM[-1]:
        bulges = _bulges(padded, rows, columns)
        groups, margin_mm, size = _groups(rows[bulges], columns[bulges]), MARGIN_OF_BULGE_MM, 0
    else:
        groups, margin_mm, size = ((rows[run], columns[run]) for run in _runs(columns)), MARGIN_MM, 1
    margin = margin_mm * camera.fx / band_mm
    for group in groups:
        (top, bottom), (left, right) = ((int(along.min()), int(along.max()) + size) for along in group)
        height_mm = ((bottom - top) * step + 2 * margin) * band_mm / camera.fy
        width_mm = ((right - left) * step + 2 * margin) * band_mm / camera.fx
        left_px, top_px = (first * step + step // 2 - margin for first in (left, top))
        yield Window(band_mm, left_px, top_px, ceil(height_mm / CELL_MM), ceil(width_mm / CELL_MM))


def has_anything(frame: Frame, band_mm: int, nearer_than_mm: float) -> bool:
    return bool(np.count_nonzero(_sampled(frame, band_mm, nearer_than_mm)[2]) >= LEAST_SAMPLES)


def _sampled(frame: Frame, band_mm: int, nearer_than_mm: float) -> tuple[int, DepthImage, Mask]:
    """The pixels from one sample to the next, the samples, and which of them are in the band."""
    step = max(round(SAMPLE_MM * frame.intrinsics.fx / band_mm), 1)
    samples = frame.depth_mm[step // 2 :: step, step // 2 :: step].copy()
    furthest_mm = ceil(min(band_mm * BAND_RATIO, nearer_than_mm))
    return step, samples, (samples > int(band_mm / BAND_RATIO)) & (samples < furthest_mm)


def _standing_out(padded: Indices, in_band: Mask) -> tuple[Indices, ...]:
    """The row and column of each square of four samples that all have the free space.

    Free on only two sides, it must also lie on no straight line, as a floor, a wall or a box does.
    """
    (height, width), behind = in_band.shape, padded[_INNER, _INNER] + STANDS_OUT_MM
    left, right = padded[_INNER, :width] > behind, padded[_INNER, -width:] > behind
    above = padded[:height, _INNER] > behind
    free = in_band & np.where(above, left | right, left & right & ~_goes_on_up(padded))
    rows, columns = np.nonzero(free[:-1, :-1] & free[1:, :-1] & free[:-1, 1:] & free[1:, 1:])
    kept = (left & right & above)[rows, columns]
    if not kept.all():
        near, middle, end = _around(padded, rows, columns, _LINES)
        bend_mm = np.maximum(np.abs(near - end * 2 / 8), np.abs(middle - end * 5 / 8))
        kept |= (bend_mm >= STRAIGHT_MM).all(axis=0)
    return rows[kept], columns[kept]


def _goes_on_up(padded: Indices) -> Mask:
    """Whether the scene is as near, twice the clearance higher up. So is a door post, and no head."""
    inner, far = padded[_INNER, _INNER], 2 * CLEARANCE_CELLS
    goes_on = np.zeros(inner.shape, bool)
    goes_on[far:] = np.abs(inner[far:] - inner[:-far]) < STANDS_OUT_MM
    return goes_on


def _around(padded: Indices, rows: Indices, columns: Indices, offsets: Indices) -> Indices:
    """How much further back than each sample the scene lies: distances × directions × samples."""
    strides = padded.shape[1], 1
    places = (rows + CLEARANCE_CELLS) * strides[0] + columns + CLEARANCE_CELLS
    further_mm: Indices = padded.take((offsets @ strides)[..., None] + places) - padded.take(places)
    return further_mm


def _bulges(padded: Indices, rows: Indices, columns: Indices) -> Mask:
    """Whether the surface curves away along every line that it has readings on, and then falls away."""
    near, *further = _around(padded, rows, columns, _RINGS)
    one_side, other_side = near[:4], near[:3:-1]
    unbroken = np.maximum(np.abs(one_side), np.abs(other_side)) < STEP_MM
    curved = (unbroken.sum(axis=0) >= 2) & ((one_side + other_side > BULGE_MM) | ~unbroken).all(axis=0)
    bulges: Mask = curved & (np.maximum(*further) > FALLS_AWAY_MM).all(axis=0)
    return bulges


def _groups(rows: Indices, columns: Indices) -> Iterator[tuple[Indices, Indices]]:
    for run in _runs(columns):
        for part in _runs(rows[run]):
            yield rows[run[part]], columns[run[part]]


def _runs(positions: Indices) -> list[Indices]:
    """Indices, in groups that lie far enough apart for windows of their own: two door posts, say."""
    order = positions.argsort()
    ordered = positions[order]
    gaps = (ordered[1:] - ordered[:-1] > CLEARANCE_CELLS).nonzero()[0] + 1
    return [order[first:end] for first, end in pairwise([0, *gaps.tolist(), len(order)]) if end]
