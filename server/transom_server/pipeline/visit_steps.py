"""What a worker does to one visit. Each step takes and returns plain values, so it can run in any process."""

from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter
from typing import NamedTuple, Self

from transom_protocol.arrays import Floats
from transom_protocol.codec import decode_crop, encode_crop
from transom_protocol.crop import Crop
from transom_server.recognition.evidence.decision import Decision
from transom_server.recognition.evidence.look import Look
from transom_server.recognition.evidence.methods import Method
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit import Visit
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Face, Refusal


class Standing(NamedTuple):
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
    crop: Crop
    admitted: Face | Refusal
    """As in `Admission`."""
    decision: Decision | None
    standing: Standing
    stages_s: dict[str, float]


def see(visit: Visit, recogniser: Recogniser, encoded: bytes, time_s: float) -> Seen:
    began_s = perf_counter()
    crop, decoded_s = decode_crop(encoded), perf_counter()
    admitted, gated_s = admit(crop), perf_counter()
    decision, weighed_s = visit.observe(admitted, time_s, recogniser), perf_counter()
    stages_s = {"decode": decoded_s - began_s, "gate": gated_s - decoded_s, "evidence": weighed_s - gated_s}
    if isinstance(admitted, Face):
        admitted = replace(admitted, points_mm=admitted.points_mm[:0].copy())
    return Seen(crop, admitted, decision, Standing.of(visit), stages_s)


def verify(visit: Visit, recogniser: Recogniser, person: str) -> Decision:
    return visit.verify(person, recogniser)


def note_verified(visit: Visit, _: Recogniser, person: str) -> Standing:
    visit.note_verified(person)
    return Standing.of(visit)


def close(visit: Visit, recogniser: Recogniser) -> tuple[Decision | None, Floats | None]:
    """Any last outcome, and the visitor's scores as a stranger to everyone else."""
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
