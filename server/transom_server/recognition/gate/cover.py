"""Notices a mask or a scarf over the nose and mouth, with a small network trained on simulation."""

from functools import cache

import numpy as np

from transom_protocol.arrays import Floats, Mask
from transom_server.recognition.gate import chart
from transom_server.recognition.gate.generic_face import generic_face
from transom_server.recognition.gate.icp import TargetSurface
from transom_server.recognition.gate.perceptron import perceptron
from transom_server.recognition.kernel import inner, kernel

REACH_MM = 40.0
"""A stiff mask stands this far off the face."""
LEAST_LOGIT = 1.0
"""Masks are rarer at a door than in training, and a beard taken for one would cost its owner their name."""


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
    return _features(chart.unwrap(aligned_mm, generic_face().radius_mm, REACH_MM))


@kernel
def _features(charts: Floats) -> Floats:
    height, count = charts[0], charts[1]
    for row in range(chart.CELLS):
        for column in range(chart.CELLS):
            count[row, column] = _tanh(np.float32(2) * count[row, column])
            height[row, column] = _tanh(height[row, column] / np.float32(10)) * count[row, column]
    relief, seen = chart.folded(height), chart.folded(count)
    features = np.empty(len(seen) + (len(seen) + 2) // 3, np.float32)
    for at in range(len(seen)):
        features[at] = relief[at] / (seen[at] + 0.5)
    for at in range(len(features) - len(seen)):
        features[len(seen) + at] = seen[3 * at] / 8 - 0.5
    return features


@inner
def _tanh(x: np.float32) -> np.float32:
    """To 1e-4, by Lambert's continued fraction, which vectorises."""
    f = np.float32
    x = min(max(x, f(-4.97)), f(4.97))
    s = x * x
    return (
        x
        * (f(135135) + s * (f(17325) + s * (f(378) + s)))
        / (f(135135) + s * (f(62370) + s * (f(3150) + s * f(28))))
    )
