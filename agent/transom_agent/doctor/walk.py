"""A test walk: how many frames hold a face that is worth sending, and what spoils the others."""

from collections import Counter
from collections.abc import Iterator
from enum import Enum

import numpy as np

from transom_agent.doctor.finding import Finding, Status
from transom_agent.doctor.misreading import TURNS_DEG, is_plausible, surest
from transom_agent.finder.head import Head
from transom_agent.finder.search import SURE_SCORE, HeadFinder
from transom_agent.frame import Frame
from transom_agent.settings import AgentSettings

NEAREST_MM, FURTHEST_MM = 400, 1500
MOST_TURN_DEG = 45
FACE_REACH_MM = 70
"""From the nose to the chin, the brow and the cheeks."""
ENOUGH_FRAMES = 10
LEAST_VALID_DEPTH = 0.05
TRY_TURNS_EVERY = 5
"""Of the frames without a plausible face, since each try is three more searches."""


class Flaw(Enum):
    """Why the best head of a frame is not usable, and the remedy. The later, the nearer to usable."""

    OUTSIDE = "outside the zone", "widen `[zone]` in agent.toml, or check `mounting.tilt_deg`"
    FACELESS = "showing no face", "aim the camera at people who walk towards it"
    TOO_FAR = "too far", "move the camera to within 1.5 m of where people stop"
    TOO_CLOSE = "too close", "move the camera back, to 0.4 m or more from where people stop"
    CUT_OFF = "at the picture's edge", "change the camera's height or tilt, or mount it on its side"
    TURNED = "turned away", "mount the camera nearer to face height, and where people look"

    def __init__(self, words: str, advice: str) -> None:
        self.words, self.advice = words, advice


class Walk:
    """The agent's own judgement. The server's gate, which aligns each face, may refuse a few more."""

    def __init__(self, settings: AgentSettings) -> None:
        self._mounting, self._zone = settings.mounting, settings.zone
        self._finder = HeadFinder()
        self._frames = self._faceless_frames = self._usable = 0
        self._flaws: Counter[Flaw] = Counter()
        self._faces_by_turn: Counter[int] = Counter()
        self._most_valid_depth = 0.0

    def see(self, frame: Frame) -> None:
        upright = self._mounting.upright(frame)
        heads = self._finder.find(upright)
        flaws = {self._flaw(head, upright) for head in heads}
        self._frames += 1
        valid_depth = np.count_nonzero(frame.depth_mm) / frame.depth_mm.size
        self._most_valid_depth = max(self._most_valid_depth, float(valid_depth))
        if None in flaws:
            self._usable += 1
            return
        if flaws:
            self._flaws[next(flaw for flaw in reversed(Flaw) if flaw in flaws)] += 1
        if not any(is_plausible(head.pose, head.score) for head in heads):
            self._try_other_turns(frame)

    def findings(self) -> Iterator[Finding]:
        if self._most_valid_depth < LEAST_VALID_DEPTH:
            detail = f"at most {self._most_valid_depth:.0%} of the pixels had a reading"
            advice = "keep sunlight off the camera and the doorway, and glass and covers out of its view"
            yield Finding("depth", Status.WARN, detail, advice)
        spoiled = "".join(f"; {count} {flaw.words}" for flaw, count in self._flaws.most_common())
        detail = f"{self._usable} of {self._frames} frames are usable{spoiled}"
        if self._usable >= min(ENOUGH_FRAMES, self._frames / 2):
            yield Finding("walk", Status.OK, detail)
        else:
            yield Finding("walk", Status.WARN if self._usable else Status.FAIL, detail, self._advice())

    def _flaw(self, head: Head, frame: Frame) -> Flaw | None:
        seen = head.pose.to_line_of_sight()
        faults = {
            Flaw.OUTSIDE: not self._zone.holds(head, self._mounting),
            Flaw.FACELESS: not head.shows_face,
            Flaw.TOO_FAR: head.pose.nose_mm[2] > FURTHEST_MM,
            Flaw.TOO_CLOSE: head.pose.nose_mm[2] < NEAREST_MM,
            Flaw.CUT_OFF: not _is_in_picture(head, frame),
            Flaw.TURNED: max(abs(seen.yaw), abs(seen.pitch)) > MOST_TURN_DEG,
        }
        return next((flaw for flaw, applies in faults.items() if applies), None)

    def _try_other_turns(self, frame: Frame) -> None:
        if self._faceless_frames % TRY_TURNS_EVERY == 0:
            for turn_deg in () if frame.turned else set(TURNS_DEG) - {self._mounting.turn_deg % 360}:
                self._faces_by_turn[turn_deg] += (
                    surest([frame], self._finder.find, turn_deg).score > SURE_SCORE
                )
        self._faceless_frames += 1

    def _advice(self) -> str:
        for turn_deg, faces in self._faces_by_turn.most_common(1):
            if faces * TRY_TURNS_EVERY > self._frames - self._faceless_frames:
                return f"faces are upright with `mounting.turn_deg = {turn_deg}`: set that in agent.toml"
        for flaw, _ in self._flaws.most_common(1):
            return flaw.advice
        return "walk up to the camera, stop about 1 m from it and look at it; check its aim"


def _is_in_picture(head: Head, frame: Frame) -> bool:
    reach_mm = np.array([FACE_REACH_MM, FACE_REACH_MM, 0])
    corners_px = frame.intrinsics.project(np.array(head.pose.nose_mm) + np.stack([-reach_mm, reach_mm]))
    return bool((corners_px >= 0).all() and (corners_px <= frame.depth_mm.shape[::-1]).all())
