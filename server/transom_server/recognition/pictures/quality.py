"""How much a picture of a face can tell, from 0 to 1. Each pair of limits runs from worthless to good."""

import cv2
import numpy as np

from transom_protocol.arrays import Floats, Mask

BLACK = 10
BRIGHTNESS = (BLACK, 30)
"""Of the upper quartile. Low, so that dark skin in ordinary light counts in full."""
WHITE = 250
BURNT_SHARE = (0.7, 0.3)
SHARPNESS = (0.16, 0.24)
GRAIN = (1.1, 0.8)
"""Both judge the finest detail against the next coarser: blur has too little of it, and noise too much."""
PIXEL_MM = (8.0, 4.0)
LEAST_CELLS = 300
ROUNDING = 1 / 12
"""The variance that whole grey levels add, which is no detail."""


def picture_quality(grey: Floats, seen: Mask, pixel_mm: float) -> float:
    """`grey` is sampled about every 3 mm, from a picture whose pixels span `pixel_mm` of the face."""
    if np.count_nonzero(seen) < LEAST_CELLS:
        return 0.0
    levels, detail = grey[seen], _fine_detail(grey, seen)
    exposure = _ramp(np.partition(levels, len(levels) * 3 // 4)[len(levels) * 3 // 4], BRIGHTNESS)
    exposure *= _ramp(np.count_nonzero(levels > WHITE) / len(levels), BURNT_SHARE)
    return exposure * _ramp(detail, SHARPNESS) * _ramp(detail, GRAIN) * _ramp(pixel_mm, PIXEL_MM)


def blurred(image: Floats, seen: Mask, sigma: float) -> Floats:
    """Of the seen cells alone, so that nothing else bleeds into the face."""
    weights = seen.astype(np.float32)
    sums, counts = (
        np.asarray(cv2.GaussianBlur(layer, (0, 0), sigma), np.float32) for layer in (image * weights, weights)
    )
    return sums / (counts + np.float32(1e-6))


def _fine_detail(grey: Floats, seen: Mask) -> float:
    fine, coarse = blurred(grey, seen, 0.8), blurred(grey, seen, 3)
    inner = cv2.erode(seen.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    finest, next_finest = (np.square(band[inner]).sum() for band in (grey - fine, fine - coarse))
    return float(np.sqrt(max(finest - ROUNDING * np.count_nonzero(inner), 0) / (next_finest + 1)))


def _ramp(value: float, limits: tuple[float, float]) -> float:
    worthless, good = limits
    return min(max(float(value - worthless) / (good - worthless), 0.0), 1.0)
