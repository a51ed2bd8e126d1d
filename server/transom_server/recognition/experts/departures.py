"""The evidence of the experts that support shape, whose traits move with the camera and the light.

They compare how a probe and a look each depart from the gallery's mean. The gallery itself shows how alike
two people's departures are at this site, so this also serves a network that Transom has never met.
"""

from collections.abc import Sequence
from math import inf, lgamma, log, pi
from typing import NamedTuple

import msgspec
import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_server.recognition.experts.interface import Template
from transom_server.recognition.experts.traits import Measurement

COHORT = 64
LEAST_PEOPLE, LEAST_FREEDOM = 3, 4
"""An expert is silent until its spread rests on so many degrees of freedom. Four people give four."""
OWN_SPREAD, MOST_SIMILAR = 0.3, 1.2
"""The similarity of a person's two sittings varies widely, with the light and the pose."""
CHANGED = 0.35
"""The chance that light or make-up has changed a face too much. It bounds the case against a name."""
KIN = 0.2
CHANCES = np.array([[0.49], [0.49], [0.02]])
"""Of a stranger who shares nothing with a look, its light or camera, or also parents, who add `KIN`."""


class Similarities(NamedTuple):
    """Of some pairs."""

    similarity: Floats
    """Fisher's z of the correlation between the two departures."""
    shared: Floats
    """What strangers would have, if a look that stands unusually far off owes that to its light or camera."""
    squares: Floats
    freedom: Floats
    """The sum of the squared similarities of other pairs at the site, and its degrees of freedom."""


class DepartureModel(msgspec.Struct, frozen=True):
    repeated: float = 0.5
    """As in `PairModel`."""
    own: float = 0.5
    """The usual similarity of a person's two sittings."""
    spread: float = 0.0
    freedom: float = 0.0
    """The standard deviation of strangers' similarities, and what it counts for beside the gallery's own."""
    weight: float = 1.0
    """On what speaks for a name, since the experts partly see the same. Real faces set no other number."""

    def evidence(self, pairs: Similarities) -> Floats:
        """Strangers' similarities follow Student's t: the less is known, the heavier its tails."""
        similarity, freedom = np.clip(pairs.similarity, 0, MOST_SIMILAR), pairs.freedom + self.freedom
        squares = pairs.squares + self.freedom * self.spread**2 + 1e-6
        middles = np.array([0 * pairs.shared, pairs.shared, pairs.shared + KIN])
        two = np.logaddexp.reduce(
            np.log(CHANCES) - (freedom + 1) / 2 * np.log1p((similarity - middles) ** 2 / squares)
        )
        two += [lgamma((each + 1) / 2) - lgamma(each / 2) for each in np.maximum(freedom, 1).tolist()]
        two -= np.log(pi * squares) / 2
        one = -(((similarity - self.own) / OWN_SPREAD) ** 2 + log(2 * pi * OWN_SPREAD**2)) / 2
        one += np.log(np.clip(similarity / self.own, 1e-6, 1))  # An unchanged face is never unlike itself.
        evidence = np.logaddexp(log(CHANGED), log(1 - CHANGED) + one - two)
        return np.where(freedom < LEAST_FREEDOM, 0, np.minimum(evidence, self.weight * evidence))


class DepartureMatcher:
    def __init__(
        self, model: DepartureModel, looks: Sequence[Template], people: Indices | None, most: float = inf
    ) -> None:
        """`people` picks one look of each person, unless each has only one. No score exceeds `most`."""
        self._model, self._looks, self.most = model, looks, most
        people = np.arange(len(looks)) if people is None else people
        traits, seen = self._measured([looks[at] for at in people[:: -(-len(people) // COHORT)].tolist()])
        self._mean = np.average(traits, axis=0, weights=np.broadcast_to(seen, traits.shape))
        self._cohort, spreads = self._departures(traits, seen)
        self._usual = np.median(spreads)
        count = len(traits)
        between = (self._cohort @ self._cohort.T)[np.triu_indices(count, 1)]
        self.squares, self.freedom = _squares(between), max(count * (count - 3) // 2, 0)

    def scores(self, probe: Template, among: Indices | None = None) -> Floats:
        asked = np.arange(len(self._looks)) if among is None else among
        pairs = self.pairs(probe, asked)
        return np.minimum(self._model.evidence(pairs), self.most) if pairs else np.zeros(len(asked))

    def pairs(self, probe: Template, among: Indices) -> Similarities | None:
        if len(self._cohort) < LEAST_PEOPLE:
            return None
        looks = [self._looks[look] for look in among.tolist()]
        departures, spreads = self._departures(*self._measured([probe, *looks]))
        correlations = np.clip(departures[1:] @ departures[0], -0.99, 0.99)
        shared = np.clip(1 - self._usual / spreads[1:], 0, 0.99)
        others = np.sort(self._cohort @ departures[0])[:-1]  # The visitor is a stranger to all but one.
        return Similarities(
            np.arctanh(correlations),
            np.arctanh(shared),
            np.full(len(among), self.squares + _squares(others)),
            np.full(len(among), self.freedom + len(others) - 1),
        )

    def _measured(self, templates: Sequence[Template]) -> tuple[Floats, Floats]:
        """Traits, and the share of each group's variance that is no error."""
        traits, noise = Measurement.of(np.array(templates), self._model.repeated)
        return traits, 1 / (1 + noise[..., None])

    def _departures(self, traits: Floats, seen: Floats) -> tuple[Floats, Floats]:
        """Their directions, and their mean squares."""
        departures = ((traits - self._mean) * np.sqrt(seen)).reshape(len(traits), -1)
        squares = np.einsum("pt,pt->p", departures, departures) + np.float32(1e-12)
        return departures / np.sqrt(squares)[:, None], squares / seen.sum(axis=(1, 2))


def _squares(values: Floats) -> float:
    return float(values.var()) * len(values) if len(values) else 0
