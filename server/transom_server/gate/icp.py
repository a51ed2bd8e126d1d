"""Robust point-to-plane ICP onto a fixed surface."""

from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree

from transom_protocol.arrays import Floats, Indices
from transom_server.kernel import kernel

MOST_STEPS = 50
SETTLED_MM = 0.05
REACH_MM = 28.0
FIRST_TOLERANCE_MM = 13.0
LAST_TOLERANCE_MM = 11.0
"""A point further than the tolerance from the surface has no say. The finder's pose is good, and a
looser start lets hair and hoods pull the face round."""
VOXEL_MM = 3.0
LEVER_MM = 60.0
"""A face's radius, which puts rotations on the scale of translations."""


class TargetSurface(NamedTuple):
    """A target, with every voxel's closest point looked up beforehand."""

    points_mm: Floats
    normals: Floats
    trust: Floats
    closest: Indices
    corner_mm: Floats

    @classmethod
    def of(cls, points_mm: Floats, normals: Floats, trust: Floats) -> Self:
        trusted = points_mm[trust > 0]
        corner = trusted.min(axis=0) - REACH_MM
        shape = np.ceil((trusted.max(axis=0) + REACH_MM - corner) / VOXEL_MM).astype(int)
        centres = (np.moveaxis(np.indices(shape), 0, -1) + 0.5) * VOXEL_MM + corner
        distance, closest = KDTree(points_mm).query(centres, eps=0.02, distance_upper_bound=REACH_MM)
        return cls(
            points_mm, normals, trust, np.where(np.isfinite(distance), closest, -1).astype(np.int32), corner
        )


@dataclass(frozen=True, eq=False)
class Alignment:
    T_target_source: Floats
    steps: int
    closest: Indices
    """For each source point, the surface point that it lies by, or -1."""
    distance_mm: Floats
    """For each source point, its signed distance from the surface."""


def align(
    points_mm: Floats,
    target: TargetSurface,
    T_target_source: Floats,
    *,
    steps: int = MOST_STEPS,
    resize: bool = False,
) -> Alignment:
    """Refine a transform, and with `resize` its scale too. With no steps, this only measures the fit."""
    transform = T_target_source.copy()
    taken = _iterate(points_mm, target, transform, steps, resize)
    return Alignment(transform, taken, *_match(points_mm, target, transform)[1:])


@kernel
def _match(points: Floats, target: TargetSurface, T: Floats) -> tuple[Floats, Indices, Floats]:
    moved = np.empty((len(points), 3))
    closest, distance = np.full(len(points), -1, np.int32), np.zeros(len(points))
    for i in range(len(points)):
        for k in range(3):
            moved[i, k] = T[k, 0] * points[i, 0] + T[k, 1] * points[i, 1] + T[k, 2] * points[i, 2] + T[k, 3]
        x = (moved[i, 0] - target.corner_mm[0]) / VOXEL_MM
        y = (moved[i, 1] - target.corner_mm[1]) / VOXEL_MM
        z = (moved[i, 2] - target.corner_mm[2]) / VOXEL_MM
        width, height, depth = target.closest.shape
        if 0 <= x < width and 0 <= y < height and 0 <= z < depth:
            j = target.closest[int(x), int(y), int(z)]
            if j >= 0 and target.trust[j] > 0:
                closest[i] = j
                for k in range(3):
                    distance[i] += (moved[i, k] - target.points_mm[j, k]) * target.normals[j, k]
    return moved, closest, distance


@kernel
def _iterate(points: Floats, target: TargetSurface, T: Floats, steps: int, resize: bool) -> int:
    for step in range(steps):
        tolerance = LAST_TOLERANCE_MM if step else FIRST_TOLERANCE_MM
        moved, closest, distance = _match(points, target, T)
        # The damping keeps a ball or a sheet, which can slide freely, where it is.
        hessian, gradient = np.eye(7) * (1e-3 * len(points) + 1e-9), np.zeros(7)
        for i in range(len(points)):
            j = closest[i]
            if j >= 0 and abs(distance[i]) < tolerance:
                weight = target.trust[j] * (1 - (distance[i] / tolerance) ** 2) ** 2  # Tukey's biweight.
                x, y, z = moved[i, 0] / LEVER_MM, moved[i, 1] / LEVER_MM, moved[i, 2] / LEVER_MM
                nx, ny, nz = target.normals[j, 0], target.normals[j, 1], target.normals[j, 2]
                growth = (x * nx + y * ny + z * nz) * resize
                row = (y * nz - z * ny, z * nx - x * nz, x * ny - y * nx, nx, ny, nz, growth)
                for a in range(7):
                    gradient[a] -= weight * distance[i] * row[a]
                    for b in range(7):
                        hessian[a, b] += weight * row[a] * row[b]
        twist = np.linalg.solve(hessian, gradient)
        T[:] = _motion(twist) @ T
        T[:3] *= 1 + twist[6] / LEVER_MM
        if step and sqrt(twist @ twist) < SETTLED_MM:
            return step + 1
    return steps


@kernel
def _motion(twist: Floats) -> Floats:
    """The rigid motion of a small twist, by Cayley's formula."""
    x, y, z = twist[0] / LEVER_MM / 2, twist[1] / LEVER_MM / 2, twist[2] / LEVER_MM / 2
    s = 2 / (1 + x * x + y * y + z * z)
    return np.array(
        (
            (1 - s * (y * y + z * z), s * (x * y - z), s * (x * z + y), twist[3]),
            (s * (x * y + z), 1 - s * (x * x + z * z), s * (y * z - x), twist[4]),
            (s * (x * z - y), s * (y * z + x), 1 - s * (x * x + y * y), twist[5]),
            (0.0, 0.0, 0.0, 1.0),
        )
    )
