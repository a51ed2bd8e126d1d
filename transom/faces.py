"""Faces in still frames, by the same path as live ones: finder, cube crop, codec and gate."""

from collections.abc import Callable

from transom_agent.finder.head import Head
from transom_agent.finder.search import HeadFinder
from transom_agent.frame import Frame
from transom_agent.pipeline import still_crops
from transom_server.gate.admission import admit
from transom_server.gate.face import Face, Refusal


class Detector:
    def __init__(self) -> None:
        self._finder = HeadFinder()

    def admit_all(self, frame: Frame, wanted: Callable[[Head], bool] | None = None) -> list[Face | Refusal]:
        """The gate's answer for every head, or every `wanted` one, nearest first."""
        crops = still_crops(frame, self._finder)
        return [admit(crop) for crop in crops if not wanted or wanted(Head(crop.pose, crop.score))]

    def faces(self, frame: Frame) -> list[Face]:
        """Those that pass the gate, nearest first."""
        return [face for face in self.admit_all(frame) if isinstance(face, Face)]

    def nearest(self, frame: Frame, wanted: Callable[[Head], bool] | None = None) -> Face | Refusal | None:
        """The nearest face; failing that, why the nearest head is not one; None if there is no head."""
        answers = self.admit_all(frame, wanted)
        return next((face for face in answers if isinstance(face, Face)), answers[0] if answers else None)
