"""Reads the frames uploaded to the API, for a server that may not import the agent's readers."""

from pathlib import Path

from transom.faces import Detector
from transom.gathering import FaceCollector
from transom_agent.sources.options import ReadOptions
from transom_protocol.errors import InputError
from transom_server.gate.face import Face

MAX_FRAMES = 1000


def uploaded_faces(folder: Path) -> list[Face]:
    gathering = FaceCollector(Detector())

    def count() -> None:
        if gathering.frames > MAX_FRAMES:
            raise InputError(f"{folder}: holds more than {MAX_FRAMES} frames; a few seconds are enough")

    gathering.read(folder, ReadOptions(), count)
    if gathering.failures:
        raise gathering.failures[0]
    return gathering.usable_faces()
