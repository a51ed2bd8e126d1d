"""Chooses which of a person's frames to keep, and makes sure that they show one person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, log, log2

import numpy as np

from transom_protocol.errors import InputError
from transom_server.recognition.evidence.methods import SHAPE
from transom_server.recognition.evidence.visit_evidence import Observation
from transom_server.recognition.experts.interface import Template
from transom_server.recognition.gate.face import Face

POSES = ("front", "left", "right", "up", "down")
"""Left and right are the person's own, in an image that is not mirrored."""

FRONT_DEG = 10
FURTHEST_TURN_DEG = 50
KEPT_FACES = 15
UNLIKE_DEG = 15
"""Two frames this far apart in pose each add something of their own."""
TWO_PEOPLE = -8.0
TWO_PEOPLE_IN_FEW_FRAMES = -16.0
"""The log-likelihood ratio below which two groups of frames are not one person's. A frame or two can be
far off by a bad angle alone, so they need more."""
FEW_FRAMES = 2
MOST_COMPARED = 200
COMPARED_WITHIN_DEG = 40
"""Profiles of one person resemble each other more than they do the front, and would form a second group."""


@dataclass(frozen=True)
class Selection:
    kept: tuple[Observation, ...]
    missing_poses: tuple[str, ...]

    @property
    def faces(self) -> tuple[Face, ...]:
        return tuple(observation.face for observation in self.kept)


class FaceSample:
    """As many of a long stream's faces as `select_faces` has use for: an even sample, and the best so far."""

    def __init__(self) -> None:
        self.seen = 0
        self._held: dict[int, Face] = {}

    @property
    def faces(self) -> list[Face]:
        return list(self._held.values())

    def add(self, face: Face) -> None:
        self._held[self.seen] = face
        self.seen += 1
        if len(self._held) >= MOST_COMPARED:
            step = 2 ** ceil(log2(self.seen / (MOST_COMPARED - 2 * KEPT_FACES)))
            best = set(map(id, _varied(self.faces)))
            self._held = {at: one for at, one in self._held.items() if at % step == 0 or id(one) in best}


def select_faces(faces: Sequence[Face]) -> Selection:
    if not faces:
        raise InputError("no frame shows a usable face; it should look at the camera from 0.4 to 1.5 m")
    bare = [face for face in faces if not face.covered]
    if 2 * len(bare) <= len(faces):
        raise InputError("the nose and mouth are covered; take off any mask or scarf, and enrol again")
    observations = {face: Observation.of(face) for face in bare}
    shapes = {face: observation.shape for face, observation in observations.items()}
    square_on = [face for face in bare if max(map(abs, _turn(face))) < COMPARED_WITHIN_DEG] or bare
    checked = _distinct(map(shapes.pop, dict.fromkeys(square_on)))
    if _shows_two_people(checked):
        raise InputError("the frames show more than one person")
    # A turned frame says too little to accuse anyone, so it is kept only if it speaks for this person.
    matcher = SHAPE.fit([SHAPE.pool(checked)])
    kept = _varied([*square_on, *(face for face, shape in shapes.items() if matcher.scores(shape)[0] > 0)])
    seen = {pose_name(face) for face in kept}
    return Selection(
        tuple(observations[face] for face in kept), tuple(pose for pose in POSES if pose not in seen)
    )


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


def same_person(ones: Sequence[Face], others: Sequence[Face], *, odds: float = 1) -> bool:
    """Whether one person is at least `odds` times likelier than two."""
    one, other = (SHAPE.pool(_distinct(map(SHAPE.describe, faces))) for faces in (ones, others))
    return SHAPE.sameness(one, other) > log(odds)


def _distinct(templates: Iterable[Template]) -> list[Template]:
    """Copies of a frame would be sure of its errors, and so unlike the same person's other frames."""
    return [*{template.tobytes(): template for template in templates}.values()]


def _shows_two_people(templates: Sequence[Template]) -> bool:
    """Split the frames between the two least alike, regroup them a few times, and see if the groups match."""
    sample = templates[:: len(templates) // MOST_COMPARED + 1]
    matcher = SHAPE.fit(sample)
    scores = np.array([matcher.scores(template) for template in sample])
    closeness = scores + scores.T - np.add.outer(scores.diagonal(), scores.diagonal())
    seeds = [sample[at] for at in np.unravel_index(closeness.argmin(), closeness.shape)]
    for _ in range(3):
        matcher = SHAPE.fit(seeds)
        sides = [matcher.scores(template).argmax() for template in sample]
        groups = [[t for t, side in zip(sample, sides, strict=True) if side == group] for group in (0, 1)]
        if not all(groups):
            break
        seeds = [SHAPE.pool(group) for group in groups]
        few = min(map(len, groups)) <= FEW_FRAMES
        if SHAPE.sameness(*seeds) < (TWO_PEOPLE_IN_FEW_FRAMES if few else TWO_PEOPLE):
            return True
    return False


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
