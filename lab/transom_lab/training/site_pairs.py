"""Deals the frames of sites into looks and visits, and pairs them as a gallery would."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from transom_protocol.arrays import Floats, Indices, Mask
from transom_server.recognition.evidence.methods import SHAPE
from transom_server.recognition.experts.calibration import Calibration
from transom_server.recognition.experts.departures import DepartureMatcher, DepartureModel, Similarities
from transom_server.recognition.experts.pair_model import PairMatcher, Pairs
from transom_server.recognition.experts.traits import Measurement

Sites: TypeAlias = Mapping[str, Floats]
"""By expert: sites × people × (enrolling, visiting) × frames × a template, or zeros for none."""

FRAME_COUNTS = (1, 2, 3, 6, 6)
FOREIGN_LOOKS = (0, 0, 0, 3, 10)
"""How many people of other sites share a gallery."""


@dataclass(frozen=True, eq=False)
class Meetings:
    """Each look of a site meets its own person and the site's strangers."""

    pairs: Pairs
    similarities: dict[str, Similarities]
    counted: dict[str, Mask]
    """By supporter: the meetings that it has a similarity for."""
    is_own: Mask

    @classmethod
    def of(cls, sites: Sites, models: Calibration, rounds: int, seed: int) -> Self:
        rng, is_own, pairs = np.random.default_rng(seed), [], list[Pairs]()
        found: dict[str, list[Similarities | None]] = {
            name: [] for name in models.supporters if name in sites
        }
        count, people = sites[SHAPE.name].shape[:2]
        for _ in range(rounds):
            dealt = _dealt(sites, rng)
            for site in range(count):
                order, enrolled = rng.permutation(people), rng.integers(1, people)
                others = (site + rng.integers(1, max(count, 2), rng.choice(FOREIGN_LOOKS))) % count
                residents, visitors = order[:enrolled], np.r_[order[0], order[enrolled:]]
                is_own += [True] + [False] * (len(visitors) - 1)
                shapes = dealt[SHAPE.name][site]
                pairs += map(PairMatcher(models.shape, [shapes[order[0], 0]]).pairs, shapes[visitors, 1])
                for name in found:
                    looks = [*dealt[name][site, residents, 0], *dealt[name][others, order[0], 0]]
                    found[name] += _similarities(
                        models.supporters[name], looks, dealt[name][site, visitors, 1]
                    )
        return cls(
            Pairs(*map(np.concatenate, zip(*pairs, strict=True))),
            {
                name: Similarities(*np.hstack([*filter(None, each)]))
                for name, each in found.items()
                if any(each)
            },
            {name: np.array([*map(bool, each)]) for name, each in found.items()},
            np.array(is_own),
        )

    def evidence(self, name: str, model: DepartureModel) -> Floats:
        evidence = np.zeros(len(self.is_own))
        if name in self.similarities:
            evidence[self.counted[name]] = model.evidence(self.similarities[name])
        return evidence


def repeated_share(templates: Floats) -> float:
    """How much closer two frames of one sitting are than two from different days, for their noise."""

    def apart(ones: Floats, others: Floats) -> float:
        both = ones.any(axis=(-2, -1)) & others.any(axis=(-2, -1))
        one, other = Measurement.of(ones[both], 0), Measurement.of(others[both], 0)
        squares = ((one.traits - other.traits) ** 2).mean(axis=-1)
        return float(np.median((squares / (one.noise + other.noise)).mean(axis=-1)))

    first, last, enrolled = templates[:, :, 1, 0], templates[:, :, 1, -1], templates[:, :, 0, 0]
    return 1 - min(apart(first, last) / apart(first, enrolled), 1)


def _dealt(sites: Sites, rng: np.random.Generator) -> dict[str, Floats]:
    """Each sitting pooled over a few of its frames."""
    has_face = sites[SHAPE.name].any(axis=(-2, -1))
    ranks: Indices = (rng.random(has_face.shape) - has_face).argsort(axis=-1).argsort(axis=-1)
    chosen = (ranks < rng.choice(FRAME_COUNTS, (*has_face.shape[:-1], 1))).astype(np.float32)
    return {name: np.einsum("spdf,spdfgt->spdgt", chosen, templates) for name, templates in sites.items()}


def _similarities(
    model: DepartureModel, looks: Sequence[Floats], probes: Floats
) -> Iterator[Similarities | None]:
    """Of each probe with the first look."""
    matcher = DepartureMatcher(model, [one for one in looks if one.any()], None) if looks[0].any() else None
    for probe in probes:
        yield matcher.pairs(probe, np.zeros(1, np.intp)) if matcher and probe.any() else None
