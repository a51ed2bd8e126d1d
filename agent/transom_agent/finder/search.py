"""Finds every head in a frame, or follows one from the frame before."""

from collections.abc import Iterable, Iterator
from math import dist

from transom_agent.finder.features import window_around
from transom_agent.finder.head import Head
from transom_agent.finder.network import Network
from transom_agent.finder.proposals import BAND_RATIO, BANDS_MM, has_anything, proposals
from transom_agent.finder.stillness import has_moved
from transom_agent.frame import Frame
from transom_protocol.arrays import Mask
from transom_protocol.crop import CUBE_EDGE_MM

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
        coarse = [head for band_mm in BANDS_MM for head in self._coarse(frame, band_mm, movement)]
        return self._nearest_first(frame, coarse)

    def find_outwards(self, frame: Frame) -> Iterator[list[Head]]:
        """The heads to a crop's depth behind the first sure face, and then, if asked, those of `find`."""
        coarse: list[Head] = []
        has_paused = False
        for band_mm in BANDS_MM:
            sure_mm = [head.pose.nose_mm[2] for head in coarse if head.score > SURE_SCORE]
            if sure_mm and not has_paused and _is_clear(frame, band_mm, min(sure_mm) + CUBE_EDGE_MM):
                has_paused = True
                yield self._nearest_first(frame, coarse)
            coarse += self._coarse(frame, band_mm, None)
        yield self._nearest_first(frame, coarse)

    def follow(self, frame: Frame, heads: Iterable[Head]) -> list[Head]:
        """The heads that are now about where these were, each once."""
        return _distinct(filter(None, (self._confirmed(frame, head) for head in heads)))

    def _coarse(self, frame: Frame, band_mm: int, movement: Mask | None) -> Iterator[Head]:
        for window in proposals(frame, band_mm):
            if movement is None or has_moved(movement, frame, window):
                yield from self._network.heads(frame, window, WORTH_A_LOOK)

    def _nearest_first(self, frame: Frame, coarse: Iterable[Head]) -> list[Head]:
        return sorted(self.follow(frame, _distinct(coarse)), key=lambda head: head.pose.nose_mm[2])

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


def _is_clear(frame: Frame, first_band_mm: int, to_mm: float) -> bool:
    """Whether this band and those behind it hold nothing nearer than that."""
    bands_mm = (band_mm for band_mm in BANDS_MM if first_band_mm <= band_mm < to_mm * BAND_RATIO)
    return not any(has_anything(frame, band_mm, to_mm) for band_mm in bands_mm)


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
