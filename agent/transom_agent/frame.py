"""What every source yields."""

from dataclasses import dataclass

from transom_protocol.arrays import ColourImage, DepthImage
from transom_protocol.camera import Intrinsics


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
    """Whether it was turned upright when it was recorded, and so must not be turned again."""
