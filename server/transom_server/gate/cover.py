"""Notices a mask or a scarf over the nose and mouth, with a small network trained on simulation."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from transom_protocol.arrays import Floats, Mask
from transom_server.gate import chart
from transom_server.gate.generic_face import generic_face

WEIGHTS = files(__package__) / "cover.npz"
REACH_MM = 40.0
"""A stiff mask stands this far off the face."""
LEAST_LOGIT = 1.0
"""Masks are rarer at a door than in training, and a beard taken for one would cost its owner their name."""


class CoverModel(NamedTuple):
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats


def is_covered(aligned_mm: Floats) -> bool:
    model = _model()
    hidden = np.maximum(cover_features(aligned_mm) @ model.hidden + model.hidden_bias, 0)
    return bool(hidden @ model.output + model.output_bias > LEAST_LOGIT)


def above_cover(points_mm: Floats) -> Mask:
    """Which points, in the face frame, no mask reaches: the eyes, brows and temples."""
    return points_mm[..., 1] < -27 + 0.002 * points_mm[..., 0] ** 2


def cover_features(aligned_mm: Floats) -> Floats:
    """The relief in coarse cells, left folded onto right, and how well each was seen."""
    height, count = chart.unwrap(aligned_mm, generic_face().radius_mm, REACH_MM)
    weight = np.tanh(2 * count)
    seen = chart.folded(weight)
    relief = chart.folded(np.tanh(height / 10) * weight) / (seen + 0.5)
    return np.concatenate([relief, seen[::3] / 8 - 0.5], dtype=np.float32)


@cache
def _model() -> CoverModel:
    with WEIGHTS.open("rb") as file:
        return CoverModel(**np.load(file))
