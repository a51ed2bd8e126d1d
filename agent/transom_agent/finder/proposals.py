"""Where the network need look: only where something of about a head's size stands out."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from transom_agent.finder.features import CELL_MM, Window
from transom_agent.frame import Frame
from transom_protocol.arrays import Indices

BANDS_MM = (430, 575, 770, 1030, 1380, 1700)
BAND_RATIO = 1.17
"""A band takes in distances within this ratio of its own. The network is trained on as much.
The last band lets the gate say "too far"."""

SAMPLE_MM, LEAST_SAMPLES = 24, 6
"""Even a face cropped to its middle has this many samples."""
CLEARANCE_CELLS, STANDS_OUT_MM = 8, 45
"""A little over a head's width to the side, the scene must lie further back than a sensor's noise."""
MARGIN_MM = 75
"""Half a head, so that the network sees the outline too."""


def proposals(frame: Frame) -> Iterator[Window]:
    """For each distance band, windows around whatever has free space on two of its left, right and top."""
    camera = frame.intrinsics
    for band_mm in BANDS_MM:
        step = max(round(SAMPLE_MM * camera.fx / band_mm), 1)
        samples = frame.depth_mm[step // 2 :: step, step // 2 :: step].astype(np.int32)
        in_band = (samples > band_mm / BAND_RATIO) & (samples < band_mm * BAND_RATIO)
        if np.count_nonzero(in_band) < LEAST_SAMPLES:
            continue
        reach = CLEARANCE_CELLS
        behind = np.full((samples.shape[0] + reach, samples.shape[1] + 2 * reach), 1 << 17, np.int32)
        np.copyto(behind[reach:, reach:-reach], samples - STANDS_OUT_MM, where=samples > 0)
        left, right = behind[reach:, : -2 * reach] > samples, behind[reach:, 2 * reach :] > samples
        above = behind[:-reach, reach:-reach] > samples
        free = in_band & ((left & right) | (above & (left | right)))
        solid = free[:-1, :-1] & free[1:, :-1] & free[:-1, 1:] & free[1:, 1:]
        margin = MARGIN_MM * camera.fx / band_mm
        for columns in _runs(np.flatnonzero(solid.any(axis=0))):
            rows = np.flatnonzero(solid[:, columns].any(axis=1))
            top, left_px = (first * step + step // 2 - margin for first in (int(rows[0]), int(columns[0])))
            height_mm = ((rows[-1] - rows[0] + 1) * step + 2 * margin) * band_mm / camera.fy
            width_mm = ((columns[-1] - columns[0] + 1) * step + 2 * margin) * band_mm / camera.fx
            yield Window(band_mm, left_px, top, ceil(height_mm / CELL_MM), ceil(width_mm / CELL_MM))


def _runs(positions: Indices) -> list[Indices]:
    """Groups of positions far enough apart for windows of their own: two door posts, say."""
    gaps = np.flatnonzero(np.diff(positions) > CLEARANCE_CELLS)
    return np.split(positions, gaps + 1) if len(positions) else []
