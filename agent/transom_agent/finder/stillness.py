"""What has not moved in an empty doorway need not be searched again."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from transom_agent.finder.features import Window
from transom_agent.frame import Frame
from transom_protocol.arrays import Indices, Mask

SAMPLES_ACROSS = 80
IGNORED_BEYOND_MM, MOVED_MM = 2100, 35
"""Just past the finder's last band, and more than a Kinect's flicker there."""
LONGEST_REST_S = 1.0
"""A head that turns to the camera on the spot moves too little to notice."""


@dataclass(frozen=True, eq=False)
class Scene:
    """A coarse sample of a frame."""

    depth_mm: Indices
    time_s: float

    @classmethod
    def of(cls, frame: Frame) -> Self:
        sample = frame.depth_mm[:: _step(frame), :: _step(frame)].astype(np.int32)
        sample[(sample == 0) | (sample > IGNORED_BEYOND_MM)] = IGNORED_BEYOND_MM
        return cls(sample, frame.time_s)

    def movement_since(self, before: Self) -> Mask | None:
        """None if they cannot be compared. Edges flicker, so a change must fill a square of four samples."""
        rested_s = self.time_s - before.time_s
        if before.depth_mm.shape != self.depth_mm.shape or not 0 <= rested_s < LONGEST_REST_S:
            return None
        moved = np.abs(self.depth_mm - before.depth_mm) > MOVED_MM
        squares: Mask = moved[:-1, :-1] & moved[1:, :-1] & moved[:-1, 1:] & moved[1:, 1:]
        return squares


def has_moved(movement: Mask, frame: Frame, window: Window) -> bool:
    (across, down), step = window.pitch_px(frame), _step(frame)
    rows, columns = (
        slice(max(int(first / step), 0), int((first + length) / step) + 1)
        for first, length in ((window.top, down * window.rows), (window.left, across * window.columns))
    )
    return bool(movement[rows, columns].any())


def _step(frame: Frame) -> int:
    columns: int = frame.depth_mm.shape[1]
    return columns // SAMPLES_ACROSS or 1
