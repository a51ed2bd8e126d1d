"""The only image data that leaves a camera's host: one head, in depth and perhaps in colour and infrared."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from transom_protocol.arrays import DepthImage
from transom_protocol.camera import Intrinsics
from transom_protocol.pose import HeadPose

CUBE_EDGE_MM = 240
"""A crop keeps the readings in a cube of this edge, along the camera's axes."""

CUBE_CENTRE_MM = (0.0, -10.0, 60.0)
"""The cube's centre in the face frame: behind the nose, so that any pose keeps brow, cheeks and chin."""

LEAST_SCALE, MOST_SCALE = 0.05, 20
Scale = Annotated[float, Meta(ge=LEAST_SCALE, le=MOST_SCALE)]
Offset = Annotated[float, Meta(ge=-20_000, le=20_000)]


class Channel(StrEnum):
    """A kind of picture. One is never compared with the other."""

    COLOUR = "colour"
    INFRARED = "infrared"


class PictureWindow(Struct, frozen=True):
    """The part of a picture around a crop. It stays encoded, so a bad one costs only itself.

    Crop pixel (u, v) lies at `scale * (u, v) + offset` in the window: exactly if the sensor registers
    the picture to depth, and otherwise only roughly, in a window padded to allow for that.
    """

    jpeg: bytes
    registered: bool
    scale: tuple[Scale, Scale] = (1.0, 1.0)
    offset: tuple[Offset, Offset] = (0.0, 0.0)


class Crop(Struct, frozen=True, eq=False):
    """A cube of depth around one head, as a small image with intrinsics of its own."""

    depth_mm: DepthImage
    intrinsics: Intrinsics
    pose: HeadPose
    score: Annotated[float, Meta(ge=0, le=1)]
    """The head finder's confidence that a face shows. Zero for a head without one."""
    colour: PictureWindow | None = None
    infrared: PictureWindow | None = None
    """Grey, and always registered: the depth camera takes it."""

    def window(self, channel: Channel) -> PictureWindow | None:
        return self.colour if channel is Channel.COLOUR else self.infrared
