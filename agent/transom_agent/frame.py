"""What every source yields."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from transom_protocol.arrays import ColourImage, DepthImage, InfraredImage
from transom_protocol.camera import Intrinsics

FRAME_PERIOD_S = 1 / 30
"""For frames that carry no time of their own."""


@dataclass(frozen=True, eq=False)
class Frame:
    depth_mm: DepthImage
    intrinsics: Intrinsics
    time_s: float = 0.0
    """On the source's own clock, which never runs backwards."""
    colour: ColourImage | None = None
    colour_registered: bool = False
    name: str = ""
    """How messages and `transom detect` refer to this frame: its path, for a file."""
    turned: bool = False
    """Whether it was turned upright when it was recorded or read, and so must not be turned again."""
    infrared: InfraredImage | None = None
    """The depth camera's own picture, pixel for pixel with the depth."""

    def clockwise(self, turn_deg: int) -> Self:
        """What the camera would have seen if the picture were turned by this multiple of 90°."""
        if turn_deg % 360 == 0:
            return self
        camera, last_row = self.intrinsics, self.depth_mm.shape[0] - 1
        return replace(
            self,
            depth_mm=np.ascontiguousarray(np.rot90(self.depth_mm, -1)),
            intrinsics=Intrinsics(camera.fy, camera.fx, last_row - camera.cy, camera.cx),
            colour=None if self.colour is None else np.rot90(self.colour, -1),
            infrared=None if self.infrared is None else np.rot90(self.infrared, -1),
        ).clockwise(turn_deg - 90)


@dataclass(frozen=True)
class Trouble:
    """Why a sensor gives no frames, and what its owner can do about that."""

    cause: str
    advice: str
    output: tuple[str, ...] = field(default=(), compare=False)
    """The last lines that its driver printed."""

    def __str__(self) -> str:
        return f"{self.cause}; {self.advice}"

    @property
    def quoted_output(self) -> str:
        return "".join(f"\n  driver: {line}" for line in self.output)
