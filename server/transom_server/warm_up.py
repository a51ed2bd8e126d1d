"""Runs every stage once, so that the first visitor does not wait for a compiler."""

from collections.abc import Sequence

from transom_protocol.crop import Crop
from transom_server.evidence.methods import Method
from transom_server.evidence.recogniser import Recogniser
from transom_server.evidence.roster import Look
from transom_server.evidence.visit import Visit
from transom_server.gate.admission import admit
from transom_server.gate.face import Face


def warm_up(method: Method, crops: Sequence[Crop]) -> None:
    """Enrols the crops in a gallery of their own, since the real one may be empty."""
    faces = [face for face in map(admit, crops) if isinstance(face, Face)]
    recogniser = Recogniser(method, [Look.of("warm-up", faces, method.experts)])
    visit = Visit()
    for time_s, face in enumerate(faces):
        visit.observe(face, time_s / 10, recogniser)
    visit.close(recogniser)
