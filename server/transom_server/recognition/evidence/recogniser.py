"""Weighs a visit's evidence against the gallery, and decides whether that is enough for a name."""

from collections.abc import Sequence
from copy import copy
from itertools import compress, count, islice, starmap
from math import log
from operator import is_not
from typing import NamedTuple, Self

import numpy as np

from transom_protocol.arrays import Floats, Indices, Mask
from transom_server.recognition.evidence.continuity import ANOTHER_FACE
from transom_server.recognition.evidence.decision import Candidate
from transom_server.recognition.evidence.look import Look
from transom_server.recognition.evidence.methods import SHAPE, Method
from transom_server.recognition.evidence.panel import Panel
from transom_server.recognition.evidence.stranger_scores import StrangerScores
from transom_server.recognition.evidence.visit_evidence import VisitEvidence
from transom_server.recognition.experts.interface import Expert, Template
from transom_server.recognition.gate.face import Reason

DEFAULT_STRANGER_RATE = 0.001

SHORTLIST = 16
CANDIDATES = 5
LEAST_LEAD = log(1000)
"""Over the next person: a look-alike in the gallery gives no name rather than the wrong one."""
LEAST_SHAPE = log(10)
"""Shape's own evidence against an ordinary stranger, whatever the others say: a picture can be worn."""
COHORT, LOOKS_COMPARED = 256, 24
TWIN = 0.7
"""A twin's look scores this share of the way from what others' do to what the very same look does."""


class Assessment(NamedTuple):
    candidates: tuple[Candidate, ...]
    evidence: dict[str, float]
    """For the first candidate, by expert."""
    doubt: str | None
    """Why the first candidate may not be named, or None if they may."""


class Recogniser:
    """A method fitted to the gallery as it was at one moment. Never changes, so threads may share it."""

    def __init__(
        self, method: Method, looks: Sequence[Look], stranger_rate: float = DEFAULT_STRANGER_RATE
    ) -> None:
        self.method, self.stranger_rate = method, stranger_rate
        self.enrolled: Sequence[Look] = []
        """The looks that have a shape, in the gallery's order."""
        self._shape = SHAPE.fit([])
        self._panels = {expert.name: Panel(expert) for expert in method.experts[1:]}
        self._holders: Indices | None = None
        self._owners: Indices = np.zeros(0, np.intp)
        """The hash of each look's person."""
        self._fit(looks)

    @property
    def people(self) -> int:
        return int(np.count_nonzero(np.diff(np.sort(self._owners)))) + bool(self.enrolled)

    def with_looks(self, looks: Sequence[Look]) -> Self:
        """The same as a new one, but the looks that stay are not worked on again."""
        revised = copy(self)
        revised._fit(looks)
        return revised

    def checked_by(self, scores: StrangerScores) -> Self:
        """For one camera: its own scores, once there are enough, replace those between the looks."""
        checked = copy(self)
        checked._measure(scores if scores.is_enough else self.scores)
        return checked

    def narrowed_to(self, person: str) -> Self:
        """For verifying: this person's looks alone, with their threshold, and nothing to rank."""
        narrowed = copy(self)
        narrowed._holders = self._looks_of(person)
        narrowed._measure(self.scores)
        return narrowed

    def weigh(self, visit: VisitEvidence, *, thorough: bool = True) -> Assessment:
        """Unless `thorough`, the slower experts are left out while they could not bring about a name."""
        if not self.looks:
            return Assessment((), {}, "empty_gallery")
        shortlist = self._shape.likeliest(visit.shape, SHORTLIST) if self._holders is None else self._holders
        pairs, model = self._shape.pairs(visit.shape, shortlist), self._shape.model
        evidence = {SHAPE.name: (shape := model.evidence(pairs))}
        fits = np.maximum(shape, model.against_anyone().evidence(pairs)) >= LEAST_SHAPE
        most = sum(self._panels[expert.name].most for expert in self.method.supporters)
        could_name = thorough or (fits & (shape + most >= self.threshold)).any()
        for expert in self.method.supporters if could_name else ():
            evidence[expert.name] = self._panels[expert.name].scores(visit, shortlist)
        total = np.sum([*evidence.values()], axis=0)
        first, candidates = total.argmax(), self._people(shortlist, total)
        doubt = self._doubt(candidates, visit, shortlist[first], fits=fits[first])
        if could_name and self.method.ranker and self._holders is None:
            ranked = self._ranked(self.method.ranker, visit)
            agree = bool(ranked) and ranked[0].person == candidates[0].person
            candidates, doubt = ranked, doubt or (None if agree else "experts_disagree")
        return Assessment(candidates, {name: float(each[first]) for name, each in evidence.items()}, doubt)

    def bears_out(self, frames: Sequence[Template]) -> bool:
        """Whether each of these shape templates favours some look, and together they clearly do."""
        probes = (*frames, SHAPE.pool(frames))
        *each, together = (self._shape.scores(probe, self._holders).max() for probe in probes)
        return bool(min(each) > 0 and together >= LEAST_SHAPE)

    def as_stranger(self, probe: Template, person: str, among: Indices | None = None) -> Floats:
        """What this person's shape scores with a sample of other people's looks, twins left out."""
        among = self._sample(COHORT) if among is None else among
        among = among[self._owners[among] != hash(person)]
        for own in self._looks_of(person):
            *alike, itself = self._shape.scores(
                self.enrolled[own].templates[SHAPE.name], np.append(among, own)
            )
            unlike = np.quantile(alike, 0.25) if len(alike) > 2 else 0
            among = among[np.less(alike, unlike + TWIN * (itself - unlike))]
        return self._shape.scores(probe, among)

    def _fit(self, looks: Sequence[Look]) -> None:
        kept = _staying(self.enrolled, looks)
        same = int(kept.sum())
        new = [look for look in looks[same:] if SHAPE.name in look.templates]
        added = np.array([hash(look.person) for look in new], np.intp)
        changed = np.append(self._owners[~kept], added)
        self.enrolled, self._owners = [*looks[:same], *new], np.append(self._owners[kept], added)
        self._shape = self._shape.revised(kept, [look.templates[SHAPE.name] for look in new])
        self._panels = {
            name: one.revised(kept, new, self._owners, changed) for name, one in self._panels.items()
        }
        self._measure(self._scores_between_looks())

    def _scores_between_looks(self) -> StrangerScores:
        """Each of a sample visits those before it."""
        sample = self._sample(LOOKS_COMPARED)
        looks = enumerate((self.enrolled[look] for look in sample[1:]), 1)
        return StrangerScores().plus(
            *(self.as_stranger(look.templates[SHAPE.name], look.person, sample[:at]) for at, look in looks)
        )

    def _measure(self, scores: StrangerScores) -> None:
        self.looks = len(self.enrolled if self._holders is None else self._holders)
        self.scores, self.threshold = scores, scores.threshold(self.looks, self.stranger_rate)

    def _sample(self, most: int) -> Indices:
        """An even one of the looks; all of a small gallery's."""
        return np.linspace(0, len(self.enrolled) - 1, min(len(self.enrolled), most)).round().astype(np.intp)

    def _looks_of(self, person: str) -> Indices:
        likely = np.flatnonzero(self._owners == hash(person)).tolist()
        return np.array([at for at in likely if self.enrolled[at].person == person], np.intp)

    def _doubt(
        self, candidates: Sequence[Candidate], visit: VisitEvidence, look: int, *, fits: bool
    ) -> str | None:
        if candidates[0].score < self.threshold:
            return Reason.OBSCURED.value if visit.best[0].face.covered else "no_match"
        if not fits:
            return "experts_disagree"
        if len(candidates) > 1 and candidates[0].score - candidates[1].score < LEAST_LEAD:
            return "look_alike"
        return "frames_disagree" if self._shows_another(visit.recent, look) else None

    def _shows_another(self, frames: Sequence[Template], look: int) -> bool:
        """Whether a third of the frames speak against the look, and together clearly do."""
        template = self.enrolled[look].templates[SHAPE.name]
        against = [*compress(frames, SHAPE.fit(frames).scores(template) < 0)]
        return (
            len(against) >= len(frames) / 3 and SHAPE.sameness(template, SHAPE.pool(against)) < ANOTHER_FACE
        )

    def _ranked(self, ranker: Expert, visit: VisitEvidence) -> tuple[Candidate, ...]:
        panel = self._panels[ranker.name]
        return self._people(panel.looks, panel.all_scores(visit))

    def _people(self, looks: Indices, scores: Floats) -> tuple[Candidate, ...]:
        """Each person by their best look."""
        best: dict[str, float] = {}
        for at in np.argsort(-scores, kind="stable")[:SHORTLIST].tolist():
            best.setdefault(self.enrolled[looks[at]].person, float(scores[at]))
        return tuple(starmap(Candidate, islice(best.items(), CANDIDATES)))


def _staying(before: Sequence[Look], looks: Sequence[Look]) -> Mask:
    """Those of `before` that `looks` begins with. A gallery loses looks anywhere, but gains at its end."""
    if looks[: len(before)] == before:
        return np.ones(len(before), bool)
    stays = np.array([*map(set(looks).__contains__, before)], bool)
    in_place = next(compress(count(), map(is_not, compress(before, stays), looks)), len(looks))
    return np.asarray(stays & (np.cumsum(stays) <= in_place))
