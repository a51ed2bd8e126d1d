"""What a worker does to one visit. Each step takes and returns plain values, so it can run in any process.

A step yields before each of its stages, so that a worker can take several visits through a stage together.
Its code and weights are then in the processor's cache, which matters more than any other saving.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto
from itertools import zip_longest
from time import perf_counter
from typing import NamedTuple, Self, TypeAlias, TypeVar

from transom_protocol.arrays import Floats
from transom_protocol.codec import decode_crop, encode_crop
from transom_protocol.crop import Crop
from transom_server.recognition.evidence.decision import Decision
from transom_server.recognition.evidence.look import Look
from transom_server.recognition.evidence.methods import Method
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit import Visit
from transom_server.recognition.evidence.visit_evidence import Observation
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Face, Refusal

R = TypeVar("R")
Staged: TypeAlias = Generator[None, None, R]


def in_step(tasks: Iterable[Staged[None]]) -> None:
    """Each one's first stage, then each one's second, and so on to the end."""
    for _ in zip_longest(*tasks):
        pass


class Wanted(Enum):
    """How much of a face the server needs. It is slow to pass between processes, above all its points."""

    NOTHING = auto()
    FACE = auto()
    POINTS = auto()


class VisitState(NamedTuple):
    """How a visit stands after a step. `Visit` explains the fields."""

    person: str | None = None
    announced: Decision | None = None
    is_verified: bool = False
    shows_the_visitor: bool = True
    decided: bool = False
    apart_s: float = 0.0

    @classmethod
    def of(cls, visit: Visit) -> Self:
        return cls(*(getattr(visit, name) for name in cls._fields))

    def is_about(self, decision: Decision) -> bool:
        """Whether that is the last word on whoever is there now, and not on someone before them."""
        return decision == self.announced


class Seen(NamedTuple):
    distance_mm: float
    shows_face: bool
    """To the head finder."""
    admitted: Face | Refusal | None
    """None for a face that is not wanted."""
    decision: Decision | None
    visit: VisitState
    stages_s: dict[str, float]


def see(visit: Visit, recogniser: Recogniser, encoded: bytes, time_s: float, wanted: Wanted) -> Staged[Seen]:
    stages_s = dict.fromkeys(("decode", "gate", "evidence"), 0.0)

    def stage(name: str, work: Callable[[], R]) -> Staged[R]:
        yield
        began_s, result = perf_counter(), work()
        stages_s[name] += perf_counter() - began_s
        return result

    crop = yield from stage("decode", lambda: decode_crop(encoded))
    admitted = yield from stage("gate", lambda: admit(crop))
    seen = yield from stage(
        "evidence", lambda: Observation.of(admitted) if isinstance(admitted, Face) else admitted
    )
    decision = yield from stage("evidence", lambda: visit.observe(seen, time_s, recogniser))
    shown = admitted if isinstance(admitted, Refusal) else _as_wanted(admitted, wanted)
    return Seen(crop.pose.nose_mm[2], bool(crop.score), shown, decision, VisitState.of(visit), stages_s)


def verify(visit: Visit, recogniser: Recogniser, person: str) -> Staged[Decision]:
    yield
    return visit.verify(person, recogniser)


def note_verified(visit: Visit, _: Recogniser, person: str) -> Staged[VisitState]:
    yield
    visit.note_verified(person)
    return VisitState.of(visit)


def close(visit: Visit, recogniser: Recogniser) -> Staged[tuple[Decision | None, Floats | None]]:
    """Any last outcome, and the visitor's scores as a stranger to everyone else."""
    yield
    return visit.close(recogniser), visit.as_stranger(recogniser)


def warm_up(method: Method, crops: Sequence[Crop]) -> None:
    """Runs every stage once, in a gallery of its own, so that the first visitor waits for no compiler."""
    received = map(decode_crop, map(encode_crop, crops))
    faces = [face for face in map(admit, received) if isinstance(face, Face)]
    recogniser = Recogniser(method, [Look.of("warm-up", faces, method.experts)])
    visit = Visit()
    for time_s, face in enumerate(faces):
        visit.observe(face, time_s / 10, recogniser)
    visit.close(recogniser)


def _as_wanted(face: Face, wanted: Wanted) -> Face | None:
    if wanted is Wanted.FACE:
        return replace(face, points_mm=face.points_mm[:0].copy())
    return face if wanted is Wanted.POINTS else None
