"""A known error between colour and depth, for testing the alignments that must undo it."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from transom_agent.frame import Frame
from transom_protocol.errors import UsageError

FURTHEST_PX = 1000


@dataclass(frozen=True)
class Misregistration:
    right_px: float
    down_px: float
    scale: float
    """About the picture's centre, before the shift."""

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            right_px, down_px, scale = map(float, text.split(","))
        except ValueError:
            raise UsageError(f"--misregister takes DX,DY,SCALE, such as 12,-6,1.1; not {text!r}") from None
        if not (abs(right_px) <= FURTHEST_PX and abs(down_px) <= FURTHEST_PX and 0.25 <= scale <= 4):
            raise UsageError(f"--misregister takes up to {FURTHEST_PX} pixels and a scale from 0.25 to 4")
        return cls(right_px, down_px, scale)

    def __str__(self) -> str:
        return f"scaled by {self.scale:g} and moved by ({self.right_px:g}, {self.down_px:g}) pixels"

    def __call__(self, frame: Frame) -> Frame:
        if frame.colour is None:
            return frame
        rows, columns = frame.colour.shape[:2]
        centre = (np.array([columns, rows]) - 1) / 2
        shift = centre * (1 - self.scale) + (self.right_px, self.down_px)
        warp = np.column_stack([self.scale * np.eye(2), shift])
        colour = cv2.warpAffine(frame.colour, warp, (columns, rows), borderMode=cv2.BORDER_REPLICATE)
        return replace(frame, colour=np.asarray(colour, np.uint8), colour_registered=False)
