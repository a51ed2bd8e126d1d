"""How a camera measures its own stranger rate.

Someone whom it recognises is a stranger to every other enrolled person, before that very camera. If those
scores run higher than the calibration expects, so will real strangers'.
"""

from functools import cache
from math import log
from statistics import NormalDist
from typing import Self
from zlib import crc32

import msgspec
import numpy as np

from transom_protocol.arrays import Floats
from transom_server.recognition.evidence.methods import SHAPE
from transom_server.recognition.experts.calibration import calibration

REMEMBERED_VISITS = 50
LEAST_COMPARISONS, LEAST_VISITS = 24, 7
"""Eight people's looks make 28 pairs, as seven visits."""
TILT_NATS = 3.0
"""The mean of exp(score / this) follows the highest scores, and takes no notice of the many low ones."""
SLOPE_NATS, MIDDLE_NATS, SPREAD_NATS = 4.0, -10.0, 9.0
"""Those fall off as a normal tail, which moves with that mean's logarithm. Set in simulation."""
HIGHEST_NATS = 10.0
"""No score counts for more, so that one slip cannot shut a door."""


class StrangerScores(msgspec.Struct, frozen=True):
    """A running mean over shape's evidence, from which old visits fade. It says nothing of who came."""

    total: float = 0.0
    weight: float = 0.0
    visits: int = 0

    @classmethod
    def read(cls, text: str | None) -> Self:
        """Scores by another network or calibration say nothing about this one's."""
        edition, _, summary = (text or "").partition(" ")
        return msgspec.json.decode(summary, type=cls) if edition == _edition() else cls()

    def written(self) -> str:
        return f"{_edition()} {msgspec.json.encode(self).decode()}"

    def plus(self, *visits: Floats) -> Self:
        total, weight, kept = self.total, self.weight, 1 - 1 / REMEMBERED_VISITS
        for scores in visits:
            total = kept * total + float(np.exp(np.clip(scores, -150, HIGHEST_NATS) / TILT_NATS).sum())
            weight = kept * weight + len(scores)
        return type(self)(total, weight, self.visits + len(visits))

    @property
    def comparisons(self) -> int:
        return round(self.weight)

    @property
    def is_enough(self) -> bool:
        return self.comparisons >= LEAST_COMPARISONS and self.visits >= LEAST_VISITS

    def threshold(self, looks: int, stranger_rate: float) -> float:
        """The calibration's, or the higher one that keeps the rate here."""
        fixed, share = threshold(looks, stranger_rate), min(stranger_rate / max(looks, 1), 0.5)
        return max(fixed, self._tail().inv_cdf(1 - share)) if self.is_enough else fixed

    def rate(self, looks: int, threshold: float) -> float | None:
        """The share of strangers that this threshold would name, or None if too few have been compared."""
        return min(max(looks, 1) * (1 - self._tail().cdf(threshold)), 1) if self.is_enough else None

    def _tail(self) -> NormalDist:
        return NormalDist(MIDDLE_NATS + SLOPE_NATS * log(self.total / self.weight), SPREAD_NATS)


def threshold(looks: int, stranger_rate: float) -> float:
    """A stranger's likelihood ratio for one look averages 1, so it exceeds t at most once in t visits.

    That bound is loose by about a factor of ten, which covers weighing a visit after every frame.
    """
    return log(max(looks, 1) / stranger_rate)


@cache
def _edition() -> str:
    return f"{SHAPE.version}-{crc32(msgspec.json.encode(calibration().shape)):08x}"
