"""What every expert of `fused` makes of a face: traits, each with the variance of its error.

A template has a row for each group of traits that are seen equally well. It holds sums over frames: of the
weight, of the weighted error's variance and standard deviation, and then of each weighted trait.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from transom_protocol.arrays import Floats
from transom_server.recognition.experts.interface import Template

PREFERENCE = 1.5
"""A frame's weight is this power of its precision. 1 is best for independent errors; where they repeat, it
lets many poor frames drown a good one."""
MOST_INDEPENDENT = 8
"""No number of frames is surer than so many. The calibration meets only short sittings, and in a long one
the same poses come round again."""
UNSEEN = 1000.0
"""The variance of a trait that a frame does not show. That between people is about 1."""


def frame_template(traits: Floats, precision: Floats) -> Template:
    """From groups × traits, and a precision for each group."""
    noise = 1 / np.maximum(precision, 1 / UNSEEN)[:, None]
    weight = noise**-PREFERENCE
    return np.hstack([weight, weight**2 * noise, weight * noise**0.5, weight * traits], dtype=np.float32)


def pool_frames(templates: Sequence[Template]) -> Template:
    return reduce(np.add, templates)


class Measurement(NamedTuple):
    """The weighted mean of some frames. There may be leading axes, for several."""

    traits: Floats
    noise: Floats

    @classmethod
    def of(cls, templates: Floats, repeated: float, most_frames: float = MOST_INDEPENDENT) -> Self:
        """`repeated` is the share of a frame's error that the other frames of its sitting have too."""
        weight, variance, deviation = templates[..., 0], templates[..., 1], templates[..., 2]
        independent = np.maximum(variance, deviation**2 / most_frames)
        noise = ((1 - repeated) * independent + repeated * deviation**2) / weight**2
        return cls(templates[..., 3:] / weight[..., None], noise)


def sureness(template: Template) -> float:
    """Of one frame: the mean share of a trait's variance that it settles."""
    return float((1 / (1 + (template[:, 2] / template[:, 0]) ** 2)).sum()) / len(template)
