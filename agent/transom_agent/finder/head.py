"""What the head finder reports."""

from dataclasses import dataclass

from transom_protocol.pose import HeadPose


@dataclass(frozen=True)
class Head:
    """A head in one frame.

    One that shows no face (seen from behind, covered, or cut out of card) has score zero, no angles,
    and the middle of its visible side in place of the nose.
    """

    pose: HeadPose
    score: float

    @property
    def shows_face(self) -> bool:
        return self.score > 0
