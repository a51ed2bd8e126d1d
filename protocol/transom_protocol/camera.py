"""The pinhole camera. Axes are x right, y down, z away; pixel centres are whole numbers."""

from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct

from transom_protocol.arrays import DepthImage, Floats

FocalLength = Annotated[float, Meta(ge=50, le=10_000)]
PrincipalPoint = Annotated[float, Meta(ge=-20_000, le=20_000)]


class Intrinsics(Struct, frozen=True):
    fx: FocalLength
    fy: FocalLength
    cx: PrincipalPoint
    cy: PrincipalPoint

    def project(self, points_mm: Floats) -> Floats:
        """The pixels (u, v) of points (..., 3)."""
        return points_mm[..., :2] / points_mm[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def unproject(self, depth_mm: DepthImage | Floats) -> Floats:
        """Every pixel's point, rows × columns × 3. A pixel without a reading lands on the origin."""
        return np.stack(list(self.coordinates(depth_mm)), axis=2)

    def coordinates(self, depth_mm: DepthImage | Floats) -> Floats:
        """The same as 3 × rows × columns, which is several times quicker to compute with."""
        rows, columns = depth_mm.shape
        x, y, z = planes = np.empty((3, rows, columns), np.float32)
        z[:] = depth_mm
        np.multiply(z, (np.arange(columns, dtype=np.float32) - self.cx) / self.fx, out=x)
        np.multiply(z, ((np.arange(rows, dtype=np.float32) - self.cy) / self.fy)[:, None], out=y)
        return planes

    def window(self, left: int, top: int) -> Self:
        """The same camera, for the part of its image that starts at this pixel."""
        return type(self)(self.fx, self.fy, float(self.cx - left), float(self.cy - top))
