"""Notices a mask or a scarf over the nose and mouth, with a small network trained on simulation."""

from functools import cache

import numpy as np

from transom_protocol.arrays import Floats, Mask
from transom_server.recognition.gate import chart
from transom_server.recognition.gate.generic_face import generic_face
from transom_server.recognition.gate.icp import TargetSurface
from transom_server.recognition.gate.perceptron import perceptron

REACH_MM = 40.0
"""A stiff mask stands this far off the face."""
LEAST_LOGIT = 1.0
"""Masks are rarer at a door than in training, and a beard taken for one would cost its owner their name."""

_STEEPNESS = np.array([[[0.1]], [[2]]], np.float32)
"""With which heights in millimetres, and counts, are squashed."""


def is_covered(aligned_mm: Floats) -> bool:
    return perceptron("cover").response(cover_features(aligned_mm)) > LEAST_LOGIT


def above_cover(points_mm: Floats) -> Mask:
    """Which points, in the face frame, no mask reaches: the eyes, brows and temples."""
    return points_mm[:, 1] < -27 + 0.002 * points_mm[:, 0] ** 2


@cache
def surface_above_cover() -> TargetSurface:
    surface = generic_face().surface
    return surface.trusting(surface.trust * above_cover(surface.points_mm))


def cover_features(aligned_mm: Floats) -> Floats:
    """The relief in coarse cells, left folded onto right, and how well each was seen."""
    charts = chart.unwrap(aligned_mm, generic_face().radius_mm, REACH_MM)
    height, count = np.tanh(charts * _STEEPNESS, out=charts)
    height *= count
    relief, seen = chart.folded(charts)
    return np.concatenate([relief / (seen + 0.5), seen[::3] / 8 - 0.5])
