"""Guides someone through the poses, and keeps to the face that was confirmed. Time is an argument."""

from collections import Counter
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import count

from transom_protocol.errors import InputError
from transom_server.enrolment.preview import ADVICE
from transom_server.enrolment.selection import POSES, pose_name, same_person
from transom_server.recognition.gate.face import Admission, Face, Reason, Refusal

FACES_A_POSE = 3
MOST_FACES_A_POSE = 10
"""A head goes on turning after its pose is covered, and those frames are the most telling."""
KEEP_EVERY_S = 0.15
"""Neighbouring frames are all but the same."""
FACES_IN_VAIN = 60
"""A pose is passed over once so many faces in a row have not shown it, which takes about ten seconds."""
GONE_AFTER_S = 2.0
REMEMBERED_OFFERS = 100

PROMPTS = {
    "front": "Look straight at the camera",
    "left": "Turn your head a little to your left",
    "right": "Turn your head a little to your right",
    "up": "Lift your chin a little",
    "down": "Lower your chin a little",
}


class Stage(StrEnum):
    CHOOSING = "choosing"
    POSING = "posing"
    COMPLETE = "complete"


@dataclass(frozen=True)
class Guidance:
    """What to show and say now."""

    stage: Stage
    prompt: str
    covered: dict[str, float]
    """From 0 to 1, for each pose."""
    offers: dict[int, Admission]
    """While choosing: the faces in view, by the number that confirms each."""
    posing: Admission | None = None


class PoseGuide:
    """Asks for each pose in turn, and keeps a few faces of each: at a paired camera or a local sensor."""

    def __init__(self) -> None:
        self.kept: dict[str, list[Face]] = {pose: [] for pose in POSES}
        self._in_vain = Counter[str]()
        self._kept_s = self._counted_s = float("-inf")

    @property
    def covered(self) -> dict[str, float]:
        return {pose: min(len(faces) / FACES_A_POSE, 1) for pose, faces in self.kept.items()}

    @property
    def is_enough(self) -> bool:
        return max(self.covered.values()) >= 1

    @property
    def prompt(self) -> str | None:
        """None once every pose is covered or passed over."""
        return PROMPTS[pose] if (pose := self._wanted) else None

    def is_due(self, time_s: float) -> bool:
        return time_s - self._kept_s >= KEEP_EVERY_S

    def keep(self, face: Face, time_s: float) -> None:
        if face.covered or not self.is_due(time_s):
            return
        pose, wanted = pose_name(face), self._wanted
        if wanted and time_s - self._counted_s >= KEEP_EVERY_S:
            self._in_vain[wanted] = 0 if pose == wanted else self._in_vain[wanted] + 1
            self._counted_s = time_s
        if pose and len(self.kept[pose]) < MOST_FACES_A_POSE:
            self.kept[pose].append(face)
            self._kept_s = time_s

    @property
    def _wanted(self) -> str | None:
        lacking = (pose for pose, share in self.covered.items() if share < 1)
        return next(
            (pose for pose in lacking if self._in_vain[pose] < FACES_IN_VAIN or not self.is_enough), None
        )


class Posing:
    """A frame is kept only if it is on the confirmed track and shows the confirmed face.

    If that track is lost, the operator confirms again, and only the same face is accepted.
    """

    def __init__(self) -> None:
        self._in_view: dict[int, tuple[float, Admission]] = {}
        self._numbers = count(1)
        self._offered: dict[int, tuple[int, Face]] = {}
        self._track: int | None = None
        self._confirmed: list[Face] = []
        self._guide = PoseGuide()
        self._doubted = False

    @property
    def faces(self) -> list[Face]:
        return [face for faces in self._guide.kept.values() for face in faces]

    def see(self, admission: Admission, time_s: float) -> None:
        if isinstance(admission.admitted, Face) and admission.admitted.covered:
            admission = replace(admission, admitted=Refusal(Reason.OBSCURED))
        self._in_view[admission.track] = time_s, admission
        is_due = admission.track == self._track and self._guide.is_due(time_s)
        if is_due and isinstance(admission.admitted, Face):
            self._doubted = not self._is_confirmed(admission.admitted)
            if not self._doubted:
                self._guide.keep(admission.admitted, time_s)

    def confirm(self, offer: int) -> None:
        """An offer is one frame, so it is the face that the operator saw, whoever stands there by now."""
        if offer not in self._offered:
            raise InputError("that face is not on offer any more: confirm one that is in view")
        track, face = self._offered[offer]
        if self._confirmed and not self._is_confirmed(face):
            raise InputError("that is not the face confirmed before; for someone else, start again")
        self._track, self._confirmed = track, self._confirmed or [face]
        self._offered.clear()

    def guidance(self, time_s: float, *, is_ending: bool = False) -> Guidance:
        """Once time `is_ending`, whatever is enough to enrol from is complete."""
        self._in_view = {key: last for key, last in self._in_view.items() if time_s - last[0] < GONE_AFTER_S}
        in_view = {track: admission for track, (_, admission) in self._in_view.items()}
        covered, prompt = self._guide.covered, self._guide.prompt
        if prompt is None or (is_ending and self._guide.is_enough):
            missing = ", ".join(pose for pose, faces in self._guide.kept.items() if not faces)
            verdict = f"That will do. Missing poses: {missing}" if missing else "All poses are covered"
            return Guidance(Stage.COMPLETE, verdict, covered, {})
        if self._track in in_view:
            posing = in_view[self._track]
            doubt = "Only the confirmed person, please" if self._doubted else None
            return Guidance(Stage.POSING, _advice(posing) or doubt or prompt, covered, {}, posing)
        if offers := self._offer(list(in_view.values())):
            return Guidance(Stage.CHOOSING, "Confirm the face", covered, offers)
        advice = next(map(_advice, in_view.values()), None)
        return Guidance(Stage.CHOOSING, advice or "Stand in front of the camera", covered, {})

    def _is_confirmed(self, face: Face) -> bool:
        return same_person([*self._confirmed, *self._guide.kept["front"][:FACES_A_POSE]], [face])

    def _offer(self, in_view: list[Admission]) -> dict[int, Admission]:
        offers = {}
        for admission in in_view:
            if isinstance(admission.admitted, Face):
                offers[number := next(self._numbers)] = admission
                self._offered[number] = admission.track, admission.admitted
                self._offered.pop(number - REMEMBERED_OFFERS, None)
        return offers


def _advice(admission: Admission) -> str | None:
    return None if isinstance(admission.admitted, Face) else ADVICE[admission.admitted.reason]
