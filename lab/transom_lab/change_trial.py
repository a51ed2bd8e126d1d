"""Faces that change, at a door that asks for badge and face: with the enrolled look alone, and with learning.

At every step two look-alikes of the same age, with the same beard, try the badge first.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from transom_lab.population import WINDOW_MM, faces_in
from transom_lab.simulator.dress_code import bearded
from transom_lab.simulator.head_model import HeadModel
from transom_lab.simulator.person import Figure, Person
from transom_lab.simulator.physique import SIBLING_SHARE, adult, aged, sibling
from transom_lab.simulator.sensors import KINECT_V1, KINECT_V2
from transom_lab.simulator.walks import enrolment, film, walk_up
from transom_protocol.errors import InputError
from transom_protocol.progress import Progress
from transom_server.enrolment.badge_visit import BadgeVisit
from transom_server.operations.actor import Actor
from transom_server.operations.enrolment import PreparedLook
from transom_server.operations.learning import allow_learning
from transom_server.operations.looks import add_first_look
from transom_server.operations.refreshing import REFRESH_EVERY, announce_learned, learn_from
from transom_server.recognition.evidence.methods import DEFAULT_METHOD, method_named
from transom_server.recognition.evidence.naming import judge_stills
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit_evidence import Observation
from transom_server.recognition.gate.face import Face
from transom_server.storage.consent import Consent
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import now

YEARS = (6, 16)
BEARD_MM = 24
FRAMES, FPS = 5, 8
LIKENESS = {"near twin": 0.85, "sibling": SIBLING_SHARE, "holder": 1.0}
"""How each one's features correlate with the holder's."""


class Change(StrEnum):
    GROWTH = "growth"
    BEARD = "beard"
    CAMERA = "camera"


@dataclass
class Outcomes:
    visits: int = 0
    by_enrolled_look: int = 0
    with_learning: int = 0
    learned_from: int = 0


@dataclass(frozen=True)
class Family:
    """The members are those of `LIKENESS`. `share` is how far the change has come, from 0 to 1."""

    model: HeadModel
    change: Change
    seed: Sequence[int]

    def sitting(self) -> list[Face]:
        rng = self._rng(3)
        return faces_in(
            film(self._figure("holder", 0, rng), enrolment(rng), KINECT_V1, rng, reach_mm=WINDOW_MM)
        )

    def visit(self, member: str, share: float, step: int) -> list[Face]:
        """The end of a walk up to the door."""
        rng, sensor = (
            self._rng(4, [*LIKENESS].index(member), step),
            KINECT_V2 if self.change is Change.CAMERA else KINECT_V1,
        )
        stances = walk_up(rng, FPS)[-FRAMES:]
        return faces_in(film(self._figure(member, share, rng), stances, sensor, rng, reach_mm=WINDOW_MM))

    def _figure(self, member: str, share: float, rng: np.random.Generator) -> Figure:
        own = adult(self.model, self._rng(1, [*LIKENESS].index(member)))
        physique = sibling(adult(self.model, self._rng(0)), own, LIKENESS[member] ** 2)
        if self.change is Change.GROWTH:
            physique = aged(self.model, physique, float(np.interp(share, (0, 1), YEARS)), self._rng(2))
        figure = replace(Person.draw(self.model, self._rng(2), physique), has_beard=False).dress(rng)
        is_bearded = self.change is Change.BEARD and share
        return bearded(figure, self._rng(5), rng, share * BEARD_MM) if is_bearded else figure

    def _rng(self, *what: int) -> np.random.Generator:
        return np.random.default_rng([*self.seed, *what])


def run_change_trial(families: Sequence[Family], steps: int, progress: Progress) -> dict[str, Outcomes]:
    """By whose visits they are. The holder's are split, since the second half has the larger change."""
    outcomes = defaultdict[str, Outcomes](Outcomes)
    for family in progress(families, "Simulating"):
        with TemporaryDirectory(prefix="transom-") as folder, Gallery.open(Path(folder)) as gallery:
            _follow(Actor(gallery), family, steps, outcomes)
    return dict(sorted(outcomes.items()))


def _follow(actor: Actor, family: Family, steps: int, outcomes: dict[str, Outcomes]) -> None:
    method, look = method_named(DEFAULT_METHOD), PreparedLook.of(family.sitting()).look
    holder_id = add_first_look(actor, "holder", Consent.given("simulated"), look).id
    allow_learning(actor, holder_id, "simulated")
    fixed = learning = Recogniser(method, actor.gallery.looks(method.experts))
    for step in range(1, steps + 1):
        half = "first" if 2 * step <= steps else "second"
        for member in LIKENESS:
            whose = f"holder, {half} half" if member == "holder" else member
            faces, counts = family.visit(member, step / steps, step), outcomes[whose]
            seen = [*map(Observation.of, faces)]
            counts.visits += 1
            counts.by_enrolled_look += bool(judge_stills(seen, fixed).person)
            if not judge_stills(seen, learning).person:
                continue
            counts.with_learning += 1
            visit = BadgeVisit(
                holder_id, "door", now() + 2 * step * REFRESH_EVERY, [one.crop for one in faces]
            )
            with suppress(InputError):
                if learn_from(actor, visit, learning):
                    counts.learned_from += 1
                    announce_learned(actor)
                    learning = Recogniser(method, actor.gallery.looks(method.experts))
