"""Normals and curvature, from the plane that best fits each point's neighbourhood."""

from dataclasses import dataclass

import numpy as np

from transom_protocol.arrays import Floats
from transom_server.recognition.features.eigen import (
    Covariance,
    Vector,
    dot,
    eigenvector,
    extreme_eigenvalues,
    scaled,
)
from transom_server.recognition.features.grid import Grid, gather, grid_of, room_for
from transom_server.recognition.kernel import inner, kernel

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
    if not np.isfinite(xyz).all():
        xyz = xyz.compress(np.isfinite(xyz).all(axis=0), axis=1)
    if not xyz.size:
        return Surface(xyz.T, xyz.T, xyz[0])
    grid, moments = grid_of(xyz, radius_mm), np.empty((6, xyz.shape[1]))
    _moments(grid, np.float32(radius_mm), room_for(grid, 3), moments)
    xyz, planes = grid.fields, np.empty((4, xyz.shape[1]), np.float32)
    _planes(xyz, moments, tuple(map(float, camera_mm)), planes)
    if not (fitted := planes[3] >= 0).all():
        xyz, planes = xyz.compress(fitted, axis=1), planes.compress(fitted, axis=1)
    return Surface(xyz.T, planes[:3].T, planes[3])


@kernel
def _planes(xyz: Floats, moments: Floats, camera_mm: tuple[float, ...], planes: Floats) -> None:
    """Fill three rows with normals, and one with curvature, or -1 where there is no plane."""
    for i in range(xyz.shape[1]):
        covariance = moments[0, i], moments[1, i], moments[2, i], moments[3, i], moments[4, i], moments[5, i]
        smallest = extreme_eigenvalues(covariance)[0]
        normal, spread = eigenvector(covariance, smallest), moments[0, i] + moments[3, i] + moments[5, i]
        facing = dot(normal, (camera_mm[0] - xyz[0, i], camera_mm[1] - xyz[1, i], camera_mm[2] - xyz[2, i]))
        planes[0, i], planes[1, i], planes[2, i] = scaled(normal, -1.0 if facing < 0 else 1.0)
        planes[3, i] = abs(smallest) / spread if dot(normal, normal) > 0 else -1.0


@kernel
def _moments(grid: Grid, radius_mm: np.float32, near: Floats, moments: Floats) -> None:
    """Fill each point's column with its `Covariance`."""
    xyz, m = grid.fields, moments
    for cell in range(grid.side * grid.side):
        first, end = grid.starts[cell], grid.starts[cell + 1]
        count = gather(grid, cell, near) if end > first else 0
        for i in range(np.uint64(first), np.uint64(end)):
            covariance = _covariance(near, count, (xyz[0, i], xyz[1, i], xyz[2, i]), radius_mm)
            m[0, i], m[1, i], m[2, i], m[3, i], m[4, i], m[5, i] = covariance


@inner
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
