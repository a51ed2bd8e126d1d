"""Where the network need look: only where something of about a head's size stands out."""

from collections.abc import Iterator
from itertools import product
from math import ceil
from operator import itemgetter
from typing import TypeAlias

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

_NO_READING = 0xFFFF
_BORDER = 2 * CLEARANCE_CELLS
_DIRECTIONS = np.array([step for step in product((-1, 0, 1), repeat=2) if any(step)])
_LINES = np.multiply.outer((2, 5, 8), _DIRECTIONS)
_RINGS = np.rint(np.multiply.outer((2, 4, 7), _DIRECTIONS / np.hypot(*_DIRECTIONS.T)[:, None])).astype(int)
"""Rows and columns from a sample, by distance and direction. Reversed, each direction is its opposite."""

_Sample: TypeAlias = tuple[int, int]
"""A row and a column."""


def proposals(frame: Frame, band_mm: int) -> Iterator[Window]:
    """In one of `BANDS_MM`, windows around whatever has free space on two of its left, right and top.

    The last band holds most of a room's furniture, and no one can be recognised there. So there it must
    also bulge as a head does, a test that would lose a picture of a face, or a face full of holes.
    """
    camera, (step, samples) = frame.intrinsics, _sampled(frame, band_mm)
    if np.count_nonzero(_in_band(samples, band_mm)) < LEAST_SAMPLES:
        return
    # The rows run together, as flat arrays are several times quicker, with a clearance between them.
    padded = np.full(np.add(samples.shape, (2 * _BORDER, CLEARANCE_CELLS)), _NO_READING, np.int32)
    padded[_BORDER:-_BORDER, :-CLEARANCE_CELLS] = samples - np.uint16(1)  # Zero wraps to `_NO_READING`.
    places = _standing_out(padded, band_mm)
    if band_mm == BANDS_MM[-1]:
        columns = _runs(_samples_at(padded, places[_bulges(padded, places)]), axis=1)
        groups, margin_mm, size = (
            [run for one in columns for run in _runs(one, axis=0)],
            MARGIN_OF_BULGE_MM,
            0,
        )
    else:
        groups, margin_mm, size = _runs(_samples_at(padded, places), axis=1), MARGIN_MM, 1
    margin = margin_mm * camera.fx / band_mm
    for group in groups:
        (top, bottom), (left, right) = ((min(along), max(along) + size) for along in zip(*group, strict=True))
        height_mm = ((bottom - top) * step + 2 * margin) * band_mm / camera.fy
        width_mm = ((right - left) * step + 2 * margin) * band_mm / camera.fx
        left_px, top_px = (first * step + step // 2 - margin for first in (left, top))
        yield Window(band_mm, left_px, top_px, ceil(height_mm / CELL_MM), ceil(width_mm / CELL_MM))


def has_anything(frame: Frame, band_mm: int, nearer_than_mm: float) -> bool:
    samples = _sampled(frame, band_mm)[1]
    return bool(np.count_nonzero(_in_band(samples, band_mm) & (samples < nearer_than_mm)) >= LEAST_SAMPLES)


def _sampled(frame: Frame, band_mm: int) -> tuple[int, DepthImage]:
    """The pixels from one sample to the next, and the samples."""
    step = max(round(SAMPLE_MM * frame.intrinsics.fx / band_mm), 1)
    return step, frame.depth_mm[step // 2 :: step, step // 2 :: step].copy()


def _in_band(depth_mm: DepthImage | Indices, band_mm: int) -> Mask:
    return (depth_mm > int(band_mm / BAND_RATIO)) & (depth_mm < ceil(band_mm * BAND_RATIO))


def _standing_out(padded: Indices, band_mm: int) -> Indices:
    """Where each square of four samples that all have the free space starts, counting along the rows.

    Free on only two sides, it must also lie on no straight line, as a floor, a wall or a box does.
    """
    flat, width = padded.ravel(), padded.shape[1]

    def beside(rows: int, columns: int) -> Indices:
        return flat[(_BORDER + rows) * width + columns : (rows - _BORDER) * width + columns]

    here = beside(0, 0)
    behind = here + STANDS_OUT_MM
    left, right = beside(0, -CLEARANCE_CELLS) > behind, beside(0, CLEARANCE_CELLS) > behind
    above, narrow = beside(-CLEARANCE_CELLS, 0) > behind, left & right
    goes_on_up = np.abs(beside(-_BORDER, 0) - here) < STANDS_OUT_MM  # As a door post does, and no head.
    free = _in_band(here + 1, band_mm) & ((above & (left | right)) | (narrow & ~goes_on_up))
    pairs = free[:-1] & free[1:]
    (places,) = (pairs[:-width] & pairs[width:]).nonzero()
    is_alone = (narrow & above)[places]
    return places if is_alone.all() else np.compress(is_alone | _bends(padded, places), places)


def _samples_at(padded: Indices, places: Indices) -> list[_Sample]:
    return [divmod(place, padded.shape[1]) for place in places.tolist()]


def _around(padded: Indices, places: Indices, offsets: Indices) -> Indices:
    """How much further back than each sample the scene lies: distances × directions × samples."""
    places = places + _BORDER * padded.shape[1]
    further_mm: Indices = padded.take(offsets.dot((padded.shape[1], 1))[..., None] + places)
    further_mm -= padded.take(places)
    return further_mm


def _bends(padded: Indices, places: Indices) -> Mask:
    near, middle, end = _around(padded, places, _LINES)
    bend_mm = np.maximum(np.abs(8 * near - 2 * end), np.abs(8 * middle - 5 * end)).min(axis=0) / 8
    bends: Mask = bend_mm >= STRAIGHT_MM
    return bends


def _bulges(padded: Indices, places: Indices) -> Mask:
    """Whether the surface curves away along every line that it has readings on, and then falls away."""
    near, *further = _around(padded, places, _RINGS)
    one_side, other_side = near[:4], near[:3:-1]
    unbroken = np.maximum(np.abs(one_side), np.abs(other_side)) < STEP_MM
    curved = (unbroken.sum(axis=0) >= 2) & ((one_side + other_side > BULGE_MM) | ~unbroken).all(axis=0)
    bulges: Mask = curved & (np.maximum(*further).min(axis=0) > FALLS_AWAY_MM)
    return bulges


def _runs(samples: list[_Sample], axis: int) -> list[list[_Sample]]:
    """Groups that lie far enough apart along an axis for windows of their own: two door posts, say."""
    runs: list[list[_Sample]] = []
    for sample in sorted(samples, key=itemgetter(axis)):
        if not runs or sample[axis] - runs[-1][-1][axis] > CLEARANCE_CELLS:
            runs.append([])
        runs[-1].append(sample)
    return runs
