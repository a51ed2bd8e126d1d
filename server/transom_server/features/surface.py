"""Normals and curvature, from the plane that best fits each point's neighbourhood."""

from dataclasses import dataclass

import numpy as np

from transom_protocol.arrays import Floats, Mask
from transom_server.features.eigen import Covariance, Vector, dot, eigenvector, extreme_eigenvalues, scaled
from transom_server.features.grid import Grid, gather, grid_of, room_for
from transom_server.kernel import kernel

NORMAL_RADIUS_MM = 10.0


@dataclass(frozen=True, eq=False)
class Surface:
    """Points that have a normal. Everything is finite float32."""

    points_mm: Floats
    """N × 3, in no particular order."""
    normals: Floats
    """N × 3, of unit length, on the camera's side."""
    curvature: Floats
    """The share of the neighbourhood's variance that lies along the normal: 0 on a plane, 1/3 at most."""


def surface_of(points_mm: Floats, camera_mm: Floats, radius_mm: float = NORMAL_RADIUS_MM) -> Surface:
    """Leaves out points that are not finite, or whose neighbours span no plane."""
    xyz = np.ascontiguousarray(points_mm.T, np.float32)
    xyz = _columns(xyz, np.logical_and.reduce(np.isfinite(xyz)))
    if not xyz.size:
        return Surface(xyz.T, xyz.T, xyz[0])
    grid = grid_of(xyz, radius_mm)
    planes = np.empty((4, xyz.shape[1]), np.float32)
    x, y, z = map(float, camera_mm)
    _fit_planes(grid, np.float32(radius_mm), (x, y, z), room_for(grid), planes)
    fitted = _columns(np.vstack([grid.fields, planes]), np.logical_or.reduce(planes[:3] != 0))
    return Surface(fitted[:3].T, fitted[3:6].T, fitted[6])


def _columns(fields: Floats, kept: Mask) -> Floats:
    return fields if kept.all() else fields.compress(kept, axis=1)


@kernel
def _fit_planes(grid: Grid, radius_mm: np.float32, camera_mm: Vector, near: Floats, planes: Floats) -> None:
    """Fill `planes` with rows of normal and curvature; the normal is zero where there is no plane."""
    for cell in range(grid.side * grid.side):
        first, end = grid.starts[cell], grid.starts[cell + 1]
        count = gather(grid, cell, near) if end > first else 0
        for i in range(first, end):
            x, y, z = grid.fields[0, i], grid.fields[1, i], grid.fields[2, i]
            covariance = _covariance(near, count, (x, y, z), radius_mm)
            smallest, _ = extreme_eigenvalues(covariance)
            normal = eigenvector(covariance, smallest)
            if dot(normal, (camera_mm[0] - x, camera_mm[1] - y, camera_mm[2] - z)) < 0:
                normal = scaled(normal, -1.0)
            planes[0, i], planes[1, i], planes[2, i] = normal
            planes[3, i] = abs(smallest) / (covariance[0] + covariance[3] + covariance[5])


@kernel
def _covariance(near: Floats, count: int, centre_mm: Vector, radius_mm: np.float32) -> Covariance:
    """Of the points within the radius. Summing offsets from the centre keeps float32 precise enough."""
    n = sx = sy = sz = xx = xy = xz = yy = yz = zz = np.float32(0)
    for j in range(count):
        x, y, z = near[0, j] - centre_mm[0], near[1, j] - centre_mm[1], near[2, j] - centre_mm[2]
        inside = np.float32(1) if x * x + y * y + z * z < radius_mm * radius_mm else np.float32(0)
        a, b, c = inside * x, inside * y, inside * z
        n, sx, sy, sz = n + inside, sx + a, sy + b, sz + c
        xx, xy, xz, yy, yz, zz = xx + a * a, xy + a * b, xz + a * c, yy + b * b, yz + b * c, zz + c * c
    each = 1 / np.float64(n)
    mx, my, mz = sx * each, sy * each, sz * each
    return (
        xx * each - mx * mx,
        xy * each - mx * my,
        xz * each - mx * mz,
        yy * each - my * my,
        yz * each - my * mz,
        zz * each - mz * mz,
    )
