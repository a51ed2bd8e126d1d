"""Finds every head in a frame, or follows one from the frame before."""

from collections.abc import Iterable
from math import dist

from transom_agent.finder.features import window_around
from transom_agent.finder.head import Head
from transom_agent.finder.network import Network
from transom_agent.finder.proposals import proposals
from transom_agent.finder.stillness import has_moved
from transom_agent.frame import Frame
from transom_protocol.arrays import Mask

CLOSE_LOOK_CELLS = 64
"""The size of the patches that the network is trained on."""
WORTH_A_LOOK, SURE_ENOUGH = 0.3, 0.65
"""Scores of a face. The coarse search sees it at the wrong size, so only the close look judges."""
CHILD_ZOOM = 1.2
FOLLOW_MM = 130
"""A head further off has left the middle of its close look, and may be a neighbour's."""
SAME_FACE_MM, SAME_HEAD_MM, SURE_SCORE = 110, 220, 0.9
"""Two noses never come within the first. Within the second, a face that is not sure is an ear or a collar."""
TORSO_MM = ((-300, 300), (0, 500), (-50, 200))
"""From a nose: across, down and away. A face there that is not sure is a fold of their clothes."""


class HeadFinder:
    def __init__(self) -> None:
        self._network = Network()

    def find(self, frame: Frame, movement: Mask | None = None) -> list[Head]:
        """Nearest first. Each head of the coarse search must survive a close look at its true size.

        Given the `movement` since a frame that had no heads, it looks only there.
        """
        windows = (each for each in proposals(frame) if movement is None or has_moved(movement, frame, each))
        coarse = _distinct(
            head for window in windows for head in self._network.heads(frame, window, WORTH_A_LOOK)
        )
        return sorted(self.follow(frame, coarse), key=lambda head: head.pose.nose_mm[2])

    def follow(self, frame: Frame, heads: Iterable[Head]) -> list[Head]:
        """The heads that are now about where these were, each once."""
        return _distinct(filter(None, (self._confirmed(frame, head) for head in heads)))

    def _confirmed(self, frame: Frame, head: Head) -> Head | None:
        """A face that is lost at an adult's size may be a child's."""
        found = self._close_look(frame, head.pose.nose_mm, 1)
        if head.shows_face and not (found and found.shows_face):
            return self._close_look(frame, head.pose.nose_mm, CHILD_ZOOM) or found
        return found

    def _close_look(self, frame: Frame, nose_mm: tuple[float, float, float], zoom: float) -> Head | None:
        x, y, z = (zoom * axis for axis in nose_mm)
        heads = self._network.heads(frame, window_around(frame, (x, y, z), CLOSE_LOOK_CELLS), SURE_ENOUGH)
        return next((head for head in heads if dist(head.pose.nose_mm, nose_mm) < FOLLOW_MM), None)


def _distinct(heads: Iterable[Head]) -> list[Head]:
    kept: list[Head] = []
    for head in sorted(heads, key=lambda head: -head.score):
        if not any(_is_part_of(head, other) for other in kept):
            kept.append(head)
    return kept


def _is_part_of(head: Head, surer: Head) -> bool:
    nose_mm, other_mm = head.pose.nose_mm, surer.pose.nose_mm
    if head.score > SURE_SCORE:
        return dist(nose_mm, other_mm) <= SAME_FACE_MM
    on_torso = all(low < a - b < high for a, b, (low, high) in zip(nose_mm, other_mm, TORSO_MM, strict=True))
    return dist(nose_mm, other_mm) <= SAME_HEAD_MM or (
        on_torso and head.shows_face and surer.score > SURE_SCORE
    )
