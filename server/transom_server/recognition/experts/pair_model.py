"""The model of how alike two sittings' shapes are: of one person, or of two people at one site.

A measured trait is the sum of what everyone at the site shares (a camera, a dress code, parents),
what is the person's own, what is the day's, and the frames' error. All are normal. Sites differ in how much
they share, so the model is a mixture of a few kinds of site, and a pair's own traits say which is likely.
"""

from collections.abc import Sequence
from functools import cached_property
from math import log
from typing import NamedTuple, Self

import msgspec
import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_server.recognition.experts.interface import Template
from transom_server.recognition.experts.traits import Measurement
from transom_server.recognition.kernel import brief_kernel


class Kind(NamedTuple):
    """Of site: how common it is, and the variance of what its people share."""

    chance: float
    shared: float


class Pairs(NamedTuple):
    """Each field is pairs × traits."""

    first: Floats
    first_noise: Floats
    second: Floats
    second_noise: Floats

    @classmethod
    def of(cls, first: Measurement, second: Measurement) -> Self:
        """There may be several of the first."""
        pairs = np.empty((4, *np.atleast_2d(first.noise).shape), np.float32)
        pairs[0], pairs[1] = first.traits[..., 0], first.noise
        pairs[2], pairs[3] = second.traits[..., 0], second.noise
        return cls(*pairs)


class PairModel(msgspec.Struct, frozen=True):
    kinds: tuple[Kind, ...]
    person: float
    day: float
    """The variances of what is a person's own, and of what changes from one day to the next."""
    error: float
    """A factor on the frames' own estimate of the variance of their error."""
    repeated: float
    """The share of a frame's error that the other frames of its sitting have too. So evidence saturates."""
    margin: float = 1.0
    """Real frames are this much more precise, and worth this much more. Real faces set no other number."""

    def evidence(self, pairs: Pairs) -> Floats:
        """The log of how much likelier each pair is from one person than from two."""
        kinds = np.array(self.kinds, np.float32)
        person, day, error = np.array([self.person, self.day, self.error / self.margin], np.float32)
        densities = _log_densities(pairs, kinds, person, day, error)
        two, one = np.logaddexp.reduce(np.log(kinds[:, :1, None]) + densities)
        evidence: Floats = self.margin * (one - two)
        return evidence

    def against_anyone(self) -> "PairModel":
        """The fit guards against the strangers who are most like a look. This takes them as they come."""
        return msgspec.structs.replace(self, person=1.0, margin=1.0)


class PairMatcher:
    """For traits that are standard normal over people. No look's score depends on another."""

    def __init__(self, model: PairModel, looks: Sequence[Template]) -> None:
        self._model = model
        self._looks = Measurement.of(np.array(looks or np.ones((0, 1, 4))), model.repeated)

    def scores(self, probe: Template, among: Indices | None = None) -> Floats:
        return self._model.evidence(self.pairs(probe, among))

    def scores_against_anyone(self, probe: Template, among: Indices | None = None) -> Floats:
        return self._model.against_anyone().evidence(self.pairs(probe, among))

    def pairs(self, probe: Template, among: Indices | None = None) -> Pairs:
        looks = self._looks if among is None else Measurement(*(part[among] for part in self._looks))
        return Pairs.of(looks, Measurement.of(probe, self._model.repeated))

    def likeliest(self, probe: Template, count: int) -> Indices:
        """The looks that are nearest, in no order, by one matrix product."""
        powers, doubt = self._expected
        if len(powers) <= count:
            return np.arange(len(powers))
        traits, noise = Measurement.of(probe, self._model.repeated)
        precision = 1 / (noise + doubt)
        distances = powers @ np.concatenate([precision, -2 * precision * traits[:, 0]])
        return np.argpartition(distances, count)[:count]

    @cached_property
    def _expected(self) -> tuple[Floats, Floats]:
        """The squares of each person's expected traits beside those traits, and their usual variance."""
        known = 1 / (1 + self._looks.noise)
        expected = known * self._looks.traits[..., 0]
        return np.hstack([expected**2, expected]), 1 - known.mean(axis=0)


@brief_kernel
def _log_densities(
    pairs: Pairs, kinds: Floats, person: np.float32, day: np.float32, error: np.float32
) -> Floats:
    """Kinds × (two people, one person) × pairs, up to a constant."""
    count, traits = pairs.first.shape
    densities = np.empty((len(kinds), 2, count))
    for kind, is_one, pair in np.ndindex(densities.shape):
        both, own, misfit = kinds[kind, 1] + np.float32(is_one) * person, np.float32(1 - is_one) * person, 0.0
        for start in range(0, traits, 32):  # One logarithm for so many, whose product cannot overflow.
            squares, volume = np.float32(0), 1.0
            for at in range(np.uint32(start), np.uint32(min(start + 32, traits))):
                a, b = pairs.first[pair, at], pairs.second[pair, at]
                of_a = own + day + error * pairs.first_noise[pair, at]
                of_b = own + day + error * pairs.second_noise[pair, at]
                determinant = both * (of_a + of_b) + of_a * of_b
                squares += (both * (a - b) * (a - b) + of_b * a * a + of_a * b * b) / determinant
                volume *= determinant
            misfit += float(squares) + log(volume)
        densities[kind, is_one, pair] = -misfit / 2
    return densities
