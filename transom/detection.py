"""Faces in still frames, by the same path as live ones: finder, cube crop, codec and gate."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from transom.frames import Frames, frames_and_paths
from transom_agent.doctor.misreading import better_reading, is_plausible
from transom_agent.finder.head import Head
from transom_agent.finder.search import HeadFinder
from transom_agent.frame import Frame
from transom_agent.pipeline import crops_of, still_crops
from transom_agent.sources.options import DEFAULT_OPTIONS, ReadOptions
from transom_agent.sources.paths import read_frames
from transom_protocol.errors import InputError
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Face, Refusal

log = logging.getLogger(__name__)

_Gate: TypeAlias = Callable[[Frame], list[Face | Refusal]]


@dataclass(frozen=True)
class DetectedFace:
    nose_px: tuple[float, float]
    """Column and row."""
    nose_mm: tuple[float, float, float]
    """Right of the camera, below it and away from it."""
    yaw: float
    """In degrees. Yaw turns the face to the image's right, pitch lifts it, and roll tips it clockwise."""
    pitch: float
    roll: float


def detect(frame: Frame | Path | str, *, options: ReadOptions = DEFAULT_OPTIONS) -> list[DetectedFace]:
    """The usable faces in one frame, nearest first."""
    found = [faces for _, faces in islice(detect_each(frame, options=options), 2)]
    if len(found) != 1:
        raise InputError("detect takes exactly one frame; for any other number, use detect_each")
    return found[0]


def detect_each(
    frames: Frames, *, options: ReadOptions = DEFAULT_OPTIONS
) -> Iterator[tuple[Frame, list[DetectedFace]]]:
    """Each frame, without its pictures, and its usable faces."""
    for frame, answers in shared_detector().read(frames, options.depth_only()):
        yield frame, [_detected(face, frame) for face in answers if isinstance(face, Face)]


def _detected(face: Face, frame: Frame) -> DetectedFace:
    pose = face.pose
    column, row = frame.intrinsics.project(pose.T_camera_face[:3, 3]).tolist()
    return DetectedFace((column, row), pose.nose_mm, pose.yaw, pose.pitch, pose.roll)


class Detector:
    def __init__(self) -> None:
        self._finder = HeadFinder()

    def admit_all(self, frame: Frame, wanted: Callable[[Head], bool] | None = None) -> list[Face | Refusal]:
        """The gate's answer for every head, or every `wanted` one, nearest first."""
        crops = still_crops(frame, self._finder)
        return [admit(crop) for crop in crops if not wanted or wanted(Head(crop.pose, crop.score))]

    def admit_foreground(self, frame: Frame) -> list[Face | Refusal]:
        """The same, but if the nearest head is plainly a face, the room behind it is not searched."""
        if frame.colour is not None and not frame.colour_registered:  # Only a lone head gets that colour.
            return self.admit_all(frame)
        for heads in self._finder.find_outwards(frame):
            answers = [*map(admit, crops_of(frame, heads))]
            if (
                answers
                and isinstance(first := answers[0], Face)
                and is_plausible(first.pose, first.crop.score)
            ):
                break
        return answers

    def faces(self, frame: Frame) -> list[Face]:
        """Those that pass the gate, nearest first."""
        return [face for face in self.admit_all(frame) if isinstance(face, Face)]

    def nearest(self, frame: Frame, wanted: Callable[[Head], bool] | None = None) -> Face | Refusal | None:
        """The nearest face; failing that, why the nearest head is not one; None if there is no head."""
        return nearest_of(self.admit_all(frame, wanted))

    def read(self, frames: Frames, options: ReadOptions) -> Iterator[tuple[Frame, list[Face | Refusal]]]:
        """Each frame, with the gate's answers."""
        return self._read(frames, options, self.admit_all)

    def read_nearest(self, frames: Frames, options: ReadOptions) -> Iterator[Face | Refusal | None]:
        """`nearest`, of each frame."""
        return (nearest_of(answers) for _, answers in self._read(frames, options, self.admit_foreground))

    def _read(
        self, frames: Frames, options: ReadOptions, gate: _Gate
    ) -> Iterator[tuple[Frame, list[Face | Refusal]]]:
        for one in frames_and_paths(frames, options):
            yield from [(one, gate(one))] if isinstance(one, Frame) else self._read_path(one, options, gate)

    def _read_path(
        self, path: Path | str, options: ReadOptions, gate: _Gate
    ) -> Iterator[tuple[Frame, list[Face | Refusal]]]:
        """If no frame has a face, a warning says why.

        A doubtful face is an InputError if another turn, unit or set of axes gives a far surer one.
        """
        advice = cache(lambda: better_reading(Path(path), options, self._admitted_heads))
        faceless, has_face = Counter[str](), False
        for frame in _advised(read_frames(path, options), advice):
            answers = gate(frame)
            faces = [face for face in answers if isinstance(face, Face)]
            if not faces:
                faceless[why_no_face(nearest_of(answers))] += 1
            elif (
                not (has_face or any(is_plausible(face.pose, face.crop.score) for face in faces)) and advice()
            ):
                raise InputError(f"{path}: as it is read, it shows only an implausible face; {advice()}")
            has_face |= bool(faces)
            yield frame, answers
        if not has_face:
            reasons = ", ".join(f"{count} {reason}" for reason, count in faceless.most_common())
            log.warning("%s: no face (frames: %s)%s", path, reasons, f"; {advice()}" if advice() else "")

    def _admitted_heads(self, frame: Frame) -> list[Head]:
        return [Head(face.pose, face.crop.score) for face in self.faces(frame)]


shared_detector = cache(Detector)
"""A detector holds only its network, which takes a while to load."""


def nearest_heads(frames: Frames, options: ReadOptions) -> Iterator[Face | Refusal]:
    """Of each frame that has one."""
    return filter(None, shared_detector().read_nearest(frames, options))


def nearest_of(answers: list[Face | Refusal]) -> Face | Refusal | None:
    return next((face for face in answers if isinstance(face, Face)), answers[0] if answers else None)


def why_no_face(answer: Face | Refusal | None) -> str:
    return answer.reason.replace("_", " ") if isinstance(answer, Refusal) else "without a head"


def _advised(frames: Iterator[Frame], advice: Callable[[], str | None]) -> Iterator[Frame]:
    """A reader that cannot tell the unit or the axes asks for the option. This adds a value that works."""
    try:
        yield from frames
    except InputError as error:
        if ("--depth-unit-mm" in str(error) or "--axes" in str(error)) and advice():
            raise InputError(f"{error}; {advice()}") from error
        raise
