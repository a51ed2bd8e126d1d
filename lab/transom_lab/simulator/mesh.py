"""Triangle meshes, and the simple solids that bodies and clutter are made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self, TypeAlias

import numpy as np

from transom_protocol.arrays import Floats, Indices, Mask
from transom_protocol.pose import transformed

Vector: TypeAlias = Sequence[float] | Floats
Albedo: TypeAlias = Sequence[float] | Floats
"""Linear reflectance from 0 to 1: red, green, blue and the depth camera's infrared."""


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices_mm: Floats
    triangles: Indices
    albedo: Floats
    """A row for each vertex."""
    is_flesh: bool = False
    """Whether infrared scatters under its surface."""

    def moved(self, T_target_source: Floats) -> Self:
        return replace(self, vertices_mm=transformed(T_target_source, self.vertices_mm))

    def only(self, kept: Mask) -> Self:
        """Without the triangles that touch any other vertex."""
        return replace(self, triangles=self.triangles[kept[self.triangles].all(axis=1)])


def joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices_mm) for mesh in meshes)]).tolist()
    return Mesh(
        np.concatenate([mesh.vertices_mm for mesh in meshes]),
        np.concatenate([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]),
        np.concatenate([mesh.albedo for mesh in meshes]),
    )


def sheet(grid_mm: Floats, albedo: Albedo) -> Mesh:
    """The surface through a rows × columns × 3 grid of points."""
    rows, columns, _ = grid_mm.shape
    painted = np.empty((rows * columns, 4), np.float32)
    painted[:] = albedo
    return Mesh(grid_mm.reshape(-1, 3).astype(np.float32), _grid_triangles(rows, columns), painted)


def ellipsoid(
    centre_mm: Vector, radii_mm: Vector, albedo: Albedo, *, roundness: float = 1, rings: int = 13
) -> Mesh:
    """Roundness 1 is a true ellipsoid; towards 0 it becomes a box."""
    sphere = unit_sphere(rings)
    return sheet(np.sign(sphere) * np.abs(sphere) ** roundness * radii_mm + centre_mm, albedo)


def limb(start_mm: Vector, end_mm: Vector, radius_mm: float, albedo: Albedo) -> Mesh:
    """A cylinder with round ends."""
    along = np.subtract(end_mm, start_mm)
    axis = along / np.linalg.norm(along)
    across = np.eye(3)[np.argmin(np.abs(axis))]
    across = across - axis * (across @ axis)
    across /= np.linalg.norm(across)
    sphere = unit_sphere(6)
    axes = np.array([across, axis, axis[[1, 2, 0]] * across[[2, 0, 1]] - axis[[2, 0, 1]] * across[[1, 2, 0]]])
    return sheet(radius_mm * sphere @ axes + np.where(sphere[..., 1:2] > 0, end_mm, start_mm), albedo)


def lumps(rng: np.random.Generator, wavelength_mm: float) -> Callable[[Floats], Floats]:
    """A smooth random field over space with unit variance: folds in cloth, locks of hair."""
    count = 8
    waves = rng.normal(0, 2 * np.pi / wavelength_mm / 3**0.5, (3, count)).astype(np.float32)
    phases = rng.uniform(0, 2 * np.pi, count).astype(np.float32)
    weights = np.full(count, (2 / count) ** 0.5, np.float32)
    return lambda points_mm: np.sin(points_mm @ waves + phases) @ weights


@cache
def unit_sphere(rings: int) -> Floats:
    """Rings from the top (-y) to the bottom, as a grid for `sheet`."""
    down, around = np.meshgrid(
        np.linspace(0, np.pi, rings), np.linspace(0, 2 * np.pi, 2 * rings - 1), indexing="ij"
    )
    return np.dstack([np.sin(down) * np.sin(around), -np.cos(down), np.sin(down) * np.cos(around)])


@cache
def _grid_triangles(rows: int, columns: int) -> Indices:
    corner = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return (corner + np.array([0, 1, columns, 1, columns + 1, columns], np.int32)).reshape(-1, 3)
