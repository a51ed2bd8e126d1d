"""The model of how alike two sittings' shapes are: of one person, or of two people at one site.

A measured trait is the sum of what everyone at the site shares (a camera, a dress code, parents),
what is the person's own, what is the day's, and the frames' error. All are normal. Sites differ in how much
they share, so the model is a mixture of a few kinds of site, and a pair's own traits say which is likely.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from math import log
from typing import NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from transom_protocol.arrays import Floats, Indices, Mask
from transom_server.recognition.experts.interface import Template
from transom_server.recognition.experts.traits import Measurement
from transom_server.recognition.kernel import kernel

STEP = 4.5 / 127
"""Of a trait in the search for a shortlist. A look's own error is several times that."""
DOUBT_SAMPLE = 256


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
        """There may be several of the first, and then as many of the second or one."""
        pairs = np.empty((4, len(np.atleast_2d(first.noise)), second.noise.shape[-1]), np.float32)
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
    """Real frames are this much more precise. Real faces set no other number."""

    def evidence(self, pairs: Pairs) -> Floats:
        """The log of how much likelier each pair is from one person than from two."""
        kinds, error = np.array(self.kinds, np.float32), self.error / self.margin
        return _log_ratios(*pairs, kinds, self.person, self.day, error)

    def against_anyone(self) -> "PairModel":
        """The fit guards against the strangers who are most like a look. This takes them as they come."""
        return msgspec.structs.replace(self, person=1.0, margin=1.0)


class PairMatcher:
    """For traits that are standard normal over people. No look's score depends on another."""

    def __init__(self, model: PairModel, looks: Sequence[Template]) -> None:
        self.model, self._looks = model, looks

    def revised(self, kept: Mask, new: Sequence[Template]) -> "PairMatcher":
        """For the `kept` looks and then the new, ready to search."""
        matcher = PairMatcher(self.model, [*compress(self._looks, kept.tobytes()), *new])
        if parts := [part for part in (self._expected[kept], self._in_steps(new)) if len(part)]:
            matcher._expected = np.concatenate(parts)
        return matcher

    def scores(self, probe: Template, among: Indices | None = None) -> Floats:
        return self.model.evidence(self.pairs(probe, among))

    def pairs(self, probe: Template, among: Indices | None = None) -> Pairs:
        looks = self._all if among is None else self._measured([self._looks[at] for at in among.tolist()])
        return Pairs.of(looks, Measurement.of(probe, self.model.repeated))

    def likeliest(self, probe: Template, count: int) -> Indices:
        """The looks that are nearest, in no order."""
        traits, noise = Measurement.of(probe, self.model.repeated)
        distances = _distances(self._expected, traits[:, 0] / np.float32(STEP), 1 / (noise + self._doubt))
        return (
            np.argpartition(distances, count)[:count] if len(distances) > count else np.arange(len(distances))
        )

    @cached_property
    def _all(self) -> Measurement:
        return self._measured(self._looks)

    @cached_property
    def _expected(self) -> NDArray[np.int8]:
        return self._in_steps(self._looks)

    @cached_property
    def _doubt(self) -> Floats:
        """The usual variance of a person's traits about those expected."""
        noise = self._measured(self._looks[:: -(-len(self._looks) // DOUBT_SAMPLE)]).noise
        return np.asarray((noise / (1 + noise)).mean(axis=0))

    def _in_steps(self, looks: Sequence[Template]) -> NDArray[np.int8]:
        """Each person's expected traits, in bytes: a search's time goes into reading them from memory."""
        traits, noise = self._measured(looks)
        return np.rint(traits[..., 0] / (1 + noise) / STEP).clip(-127, 127).astype(np.int8)

    def _measured(self, looks: Sequence[Template]) -> Measurement:
        return Measurement.of(np.array(looks or np.ones((0, 1, 4))), self.model.repeated)


@kernel
def _distances(rows: NDArray[np.int8], probe: Floats, precision: Floats) -> Floats:
    distances = np.empty(len(rows), np.float32)
    for row in range(len(rows)):
        total = np.float32(0)
        for at in range(rows.shape[1]):
            apart = np.float32(rows[row, at]) - probe[at]
            total += precision[at] * apart * apart
        distances[row] = total
    return distances


@kernel
def _log_ratios(
    first: Floats,
    first_noise: Floats,
    second: Floats,
    second_noise: Floats,
    kinds: Floats,
    person: float,
    day: float,
    error: float,
) -> Floats:
    """Of each pair's density as one person's to that as two people's, each a mixture of the kinds."""
    count, traits = first.shape
    ratios, factor = np.zeros(count), np.float32(error)
    for pair in range(count):
        for is_one in range(2):
            mixture, own = -np.inf, np.float32(day + (1 - is_one) * person)
            for kind in range(len(kinds)):
                both, misfit = np.float32(kinds[kind, 1] + is_one * person), 0.0
                for start in range(
                    0, traits, 32
                ):  # One logarithm for so many, whose product cannot overflow.
                    squares, volume = np.float32(0), 1.0
                    for at in range(np.uint32(start), np.uint32(min(start + 32, traits))):
                        a, of_a = first[pair, at], own + factor * first_noise[pair, at]
                        b, of_b = second[pair, at], own + factor * second_noise[pair, at]
                        determinant = both * (of_a + of_b) + of_a * of_b
                        squares += (both * (a - b) * (a - b) + of_b * a * a + of_a * b * b) / determinant
                        volume *= determinant
                    misfit += float(squares) + log(volume)
                mixture = np.logaddexp(mixture, log(kinds[kind, 0]) - misfit / 2)
            ratios[pair] += mixture if is_one else -mixture
    return ratios
