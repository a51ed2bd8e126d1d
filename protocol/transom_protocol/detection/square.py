"""A region of interest, in the pixels of a depth crop or of a colour window."""

from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from transom_protocol.arrays import Floats
from transom_protocol.camera import Intrinsics
from transom_protocol.crop import PictureWindow
from transom_protocol.pose import transformed

FACE_SIDE_MM = 175
"""How much of a face the detector's square spans."""
DETECTED_CENTRE_MM = (0.0, -8.0, 32.0)
"""The point of the face frame that the detector centres its square on."""
INNER = 0.8
"""The share of that from cheek to cheek, without hair and ears."""

Pixel = TypeVar("Pixel", np.uint8, np.float32)


class Square(NamedTuple):
    u: float
    v: float
    """The centre."""
    side: float

    @classmethod
    def around(
        cls, camera: Intrinsics, T_camera_face: Floats, centre_mm: tuple[float, ...] = DETECTED_CENTRE_MM
    ) -> "Square":
        """The size of a face, in its crop, around a point of the face frame."""
        u, v = camera.project(transformed(T_camera_face, np.array(centre_mm))).tolist()
        return cls(u, v, FACE_SIDE_MM * camera.fx / float(T_camera_face[2, 3]))

    def onto(self, other: "Square") -> tuple[tuple[float, float], tuple[float, float]]:
        """The scale and offset that take this square's pixels to the other's."""
        scale = other.side / self.side
        return (scale, scale), (other.u - scale * self.u, other.v - scale * self.v)

    def inner(self) -> "Square":
        return self._replace(side=INNER * self.side)

    def in_window(self, window: PictureWindow) -> "Square":
        """From the crop's pixels, by the mapping that the agent sent."""
        (scale_u, scale_v), (offset_u, offset_v) = window.scale, window.offset
        return Square(self.u * scale_u + offset_u, self.v * scale_v + offset_v, self.side * scale_u)

    def in_crop(self, window: PictureWindow) -> "Square":
        (scale_u, scale_v), (offset_u, offset_v) = window.scale, window.offset
        return Square((self.u - offset_u) / scale_u, (self.v - offset_v) / scale_v, self.side / scale_u)

    def cut(self, image: NDArray[Pixel], side_px: int) -> NDArray[Pixel]:
        """This part of an image, resampled; zero where it lies outside."""
        step = self.side / side_px
        left, top = (centre - step * (side_px - 1) / 2 for centre in (self.u, self.v))
        mapping = np.array([[step, 0, left], [0, step, top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(image, mapping, (side_px, side_px), flags=flags), image.dtype)
