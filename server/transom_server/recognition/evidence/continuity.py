"""Whether a track still shows the face that its visit began with."""

from enum import Enum, auto
from math import inf, log

from transom_server.recognition.evidence.methods import SHAPE
from transom_server.recognition.evidence.visit_evidence import FRONT, LEAST_FACES, Observation, VisitEvidence

SAME_FACE, COARSE_MATCH = log(100), 20.0
"""Frames are held back until they match the visit by the first of these log-likelihood ratios. Coarse frames
cannot, so it is enough that they come within the second of what they score with themselves."""
NO_OBJECTION = -log(1000)
"""That is enough too while a visit is young, and needs every frame."""
ANOTHER_FACE = -16.0
"""By this much less, a few frames are someone else's. One face's worst frames come near it."""
LONGEST_DOUBT = 8
"""Once more are held back, half of that will do."""


class Continuity(Enum):
    SAME_FACE = auto()
    IN_DOUBT = auto()
    SECOND_PERSON = auto()
    FALSE_START = auto()
    """The visit so far was a poor frame or two, or a face turned aside, and no visit of its own."""


class HeldFrames:
    """Odd frames wait here until the next ones show whether they were noise or somebody else."""

    def __init__(self) -> None:
        self.frames: list[Observation] = []

    def offer(
        self, observation: Observation, evidence: VisitEvidence, *, is_named: bool, has_outcome: bool
    ) -> Continuity:
        """Passes on to `evidence` whichever frames belong to it."""
        self.frames.append(observation)
        held = SHAPE.pool([frame.shape for frame in self.frames])
        ones, others = (held, observation.shape, evidence.shape, held), (*[evidence.shape] * 3, held)
        sameness, of_newest, itself, at_best = SHAPE.sameness_of_each(ones, others).tolist()
        is_young = not is_named and evidence.faces < LONGEST_DOUBT
        needed = min(min(itself, at_best) - COARSE_MATCH, NO_OBJECTION if is_young else SAME_FACE)
        if not is_named and itself < COARSE_MATCH <= at_best:
            needed = -inf  # A glimpse from afar cannot refute a good look.
        if max(sameness, of_newest) >= needed:
            for frame in self.frames if sameness >= needed else [observation]:
                evidence.add(frame)
            self.frames = []
            return Continuity.SAME_FACE
        is_overdue = len(self.frames) > LONGEST_DOUBT
        if len(self.frames) < LEAST_FACES or sameness >= needed + ANOTHER_FACE / (1 + is_overdue):
            if is_overdue:
                evidence.add(self.frames.pop(0))
            return Continuity.IN_DOUBT
        # One real face can look like two from two sides, so only a like view shows a second person.
        if any(evidence.has_view_like(frame.face.towards_camera) for frame in self.frames):
            return Continuity.SECOND_PERSON if evidence.faces >= LEAST_FACES else Continuity.FALSE_START
        if has_outcome or evidence.has_view_like(FRONT):
            del self.frames[:-LONGEST_DOUBT]
            return Continuity.IN_DOUBT
        return Continuity.FALSE_START
