"""Where a head is and which way it faces.

The face frame has its origin at the nose tip. Its axes are the camera's when the person looks
straight along the camera's axis: x to the image's right, y to the chin, z into the head.
"""

from math import asin, atan2, cos, degrees, radians, sin
from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct

from transom_protocol.arrays import Floats

Angle = Annotated[float, Meta(ge=-180, le=180)]
Coordinate = Annotated[float, Meta(ge=-66_000, le=66_000)]


class HeadPose(Struct, frozen=True):
    """Degrees: yaw turns the face to the image's right, pitch lifts it, roll tips it clockwise."""

    nose_mm: tuple[Coordinate, Coordinate, Coordinate]
    yaw: Angle = 0.0
    pitch: Angle = 0.0
    roll: Angle = 0.0

    @property
    def T_camera_face(self) -> Floats:
        (across, down, away), (x, y, z) = _rotation_rows(self.yaw, self.pitch, self.roll), self.nose_mm
        return np.array((*across, x, *down, y, *away, z, 0.0, 0.0, 0.0, 1.0)).reshape(4, 4)

    @classmethod
    def from_transform(cls, T_camera_face: Floats) -> Self:
        (_, _, r02, x), (r10, r11, r12, y), (_, _, r22, z) = T_camera_face[:3].tolist()
        pitch = asin(max(-1.0, min(1.0, r12)))
        return cls((x, y, z), degrees(atan2(-r02, r22)), degrees(pitch), degrees(atan2(r10, r11)))

    def to_line_of_sight(self) -> Self:
        """The pose that the camera would see if it turned to centre the nose."""
        T_camera_face = self.T_camera_face
        T_camera_face[:3] = line_of_sight(self.nose_mm).T @ T_camera_face[:3]
        return self.from_transform(T_camera_face)


def rotation(yaw: float, pitch: float, roll: float) -> Floats:
    """R_camera_face. Roll is applied first, then pitch, then yaw."""
    return np.array(_rotation_rows(yaw, pitch, roll))


def _rotation_rows(yaw: float, pitch: float, roll: float) -> tuple[tuple[float, float, float], ...]:
    y, p, r = radians(yaw), radians(pitch), radians(roll)
    cy, sy, cp, sp, cr, sr = cos(y), sin(y), cos(p), sin(p), cos(r), sin(r)
    return (
        (cy * cr + sy * sp * sr, sy * sp * cr - cy * sr, -sy * cp),
        (cp * sr, cp * cr, sp),
        (sy * cr - cy * sp * sr, -sy * sr - cy * sp * cr, cy * cp),
    )


def line_of_sight(point_mm: tuple[float, float, float]) -> Floats:
    """The rotation, without roll, that takes the camera's axis to the ray through a point."""
    x, y, z = point_mm
    return rotation(-degrees(atan2(x, z)), degrees(atan2(y, (x * x + z * z) ** 0.5)), 0)


def transformed(T_target_source: Floats, points_mm: Floats) -> Floats:
    """Points (..., 3) in the target frame, at the precision they came in."""
    transform = T_target_source.astype(points_mm.dtype)
    moved: Floats = points_mm @ transform[:3, :3].T + transform[:3, 3]
    return moved
