"""Chooses which of a person's frames to keep, and makes sure that they show one person."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from transom_protocol.errors import InputError
from transom_server.evidence.methods import SHAPE
from transom_server.experts.interface import Template
from transom_server.gate.face import Face

POSES = ("front", "left", "right", "up", "down")
"""Left and right are the person's own, in an image that is not mirrored."""

FRONT_DEG = 10
FURTHEST_TURN_DEG = 50
KEPT_FACES = 15
UNLIKE_DEG = 15
"""Two frames this far apart in pose each add something of their own."""
TWO_PEOPLE = -10.0
"""The log-likelihood ratio below which two sets of frames are not taken for one person's."""


@dataclass(frozen=True)
class Selection:
    faces: tuple[Face, ...]
    missing_poses: tuple[str, ...]


def select_faces(faces: Sequence[Face]) -> Selection:
    if not faces:
        raise InputError("no frame shows a usable face; it should look at the camera from 0.4 to 1.5 m")
    if _shows_two_people([SHAPE.describe(face) for face in faces]):
        raise InputError("the frames show more than one person")
    kept = _varied(faces)
    seen = {pose_name(face) for face in kept}
    return Selection(kept, tuple(pose for pose in POSES if pose not in seen))


def pose_name(face: Face) -> str | None:
    """Which of `POSES` a face is in, as seen from the camera; None if it is turned too far to count."""
    yaw, pitch = _turn(face)
    if max(abs(yaw), abs(pitch)) > FURTHEST_TURN_DEG:
        return None
    if max(abs(yaw), abs(pitch)) < FRONT_DEG:
        return "front"
    if abs(yaw) > abs(pitch):
        return "left" if yaw > 0 else "right"
    return "up" if pitch > 0 else "down"


def same_person(ones: Sequence[Face], others: Sequence[Face]) -> bool:
    one, other = (SHAPE.pool([SHAPE.describe(face) for face in faces]) for faces in (ones, others))
    return SHAPE.sameness(one, other) > 0


def _shows_two_people(templates: Sequence[Template]) -> bool:
    """Split the frames between the two least alike, and see whether the halves match."""
    sample = templates[:: len(templates) // 200 + 1]
    matcher = SHAPE.fit(sample)
    sameness = np.array([matcher.scores(template) for template in sample])
    one, other = np.unravel_index(sameness.argmin(), sameness.shape)
    if sameness[one, other] > 0:
        return False
    with_one = sameness[one] > sameness[other]
    halves = [[t for t, side in zip(sample, with_one, strict=True) if side == half] for half in (True, False)]
    return all(halves) and SHAPE.sameness(*map(SHAPE.pool, halves)) < TWO_PEOPLE


def _varied(faces: Sequence[Face]) -> tuple[Face, ...]:
    """Greedily the best frame left, where being like one already kept makes a frame worth less."""
    turns = np.array([_turn(face) for face in faces])
    worth = np.array([face.quality for face in faces])
    kept = []
    for _ in range(min(KEPT_FACES, len(faces))):
        best = int(worth.argmax())
        kept.append(faces[best])
        worth *= 1 - 0.6 * np.exp(-((turns - turns[best]) ** 2).sum(axis=1) / UNLIKE_DEG**2)
        worth[best] = -1
    return tuple(kept)


def _turn(face: Face) -> tuple[float, float]:
    seen = face.pose.to_line_of_sight()
    return seen.yaw, seen.pitch
