"""Finds every head in a frame, or follows one from the frame before."""

from math import dist

from transom_agent.finder.features import window_around
from transom_agent.finder.head import Head
from transom_agent.finder.network import Network
from transom_agent.finder.proposals import proposals
from transom_agent.frame import Frame

CLOSE_LOOK_CELLS = 64
FOLLOW_MM = 130
SAME_FACE_MM = 110
"""Two noses are never this close."""
SAME_HEAD_MM = 220
SURE_SCORE = 0.9
"""An ear or a collar can pass for a doubtful face beside the real one."""


class HeadFinder:
    def __init__(self) -> None:
        self._network = Network()

    def find(self, frame: Frame) -> list[Head]:
        """Nearest first. Each head of the coarse search must survive a close look at its true size."""
        glimpsed = [head for window in proposals(frame) for head in self._network.heads(frame, window)]
        confirmed = [head for glimpse in _distinct(glimpsed) if (head := self.follow(frame, glimpse))]
        return sorted(_distinct(confirmed), key=lambda head: head.pose.nose_mm[2])

    def follow(self, frame: Frame, head: Head) -> Head | None:
        """The head that is now about where this one was."""
        window = window_around(frame, head.pose.nose_mm, CLOSE_LOOK_CELLS)
        heads = self._network.heads(frame, window)
        return next((now for now in heads if dist(now.pose.nose_mm, head.pose.nose_mm) < FOLLOW_MM), None)


def _distinct(heads: list[Head]) -> list[Head]:
    kept: list[Head] = []
    for head in sorted(heads, key=lambda head: -head.score):
        apart_mm = SAME_FACE_MM if head.score > SURE_SCORE else SAME_HEAD_MM
        if all(dist(head.pose.nose_mm, other.pose.nose_mm) > apart_mm for other in kept):
            kept.append(head)
    return kept
