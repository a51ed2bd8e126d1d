"""Robust point-to-plane ICP onto a fixed surface."""

from math import ceil, floor, sqrt
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_server.recognition.gate.linear import dot, least_squares
from transom_server.recognition.kernel import inner, kernel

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

_Row: TypeAlias = tuple[np.float32, ...]


class TargetSurface(NamedTuple):
    """A target, with every voxel's closest point looked up beforehand."""

    points_mm: Floats
    normals: Floats
    trust: Floats
    planes: Floats
    """For each point: its normal, its offset along that, and the root of its trust. Then a row of zeros."""
    closest: Indices
    """-1 where there is none, or it is not trusted."""
    corner_mm: Floats

    @classmethod
    def of(cls, points_mm: Floats, normals: Floats, trust: Floats) -> Self:
        trusted = points_mm[trust > 0]
        corner = trusted.min(axis=0) - REACH_MM
        shape = np.ceil((trusted.max(axis=0) + REACH_MM - corner) / VOXEL_MM).astype(int)
        closest, least = np.full(shape, -1, np.int16), np.full(shape, (REACH_MM / VOXEL_MM) ** 2, np.float32)
        _find_closest((points_mm - corner) / VOXEL_MM - 0.5, closest, least)
        return cls(points_mm, normals, trust, np.empty(0), closest, corner).trusting(trust)

    def trusting(self, trust: Floats) -> Self:
        """The same surface, trusted nowhere else than before."""
        planes = np.zeros((len(trust) + 1, 5), np.float32)
        planes[:-1] = np.column_stack([self.normals, (self.normals * self.points_mm).sum(axis=1), trust**0.5])
        closest = np.where(trust[self.closest] > 0, self.closest, np.int16(-1))
        return self._replace(trust=trust, planes=planes, closest=closest)


class Alignment(NamedTuple):
    T_target_source: Floats
    steps: int
    closest: Indices
    """For each source point, the surface point that it lies by, or -1."""
    distance_mm: Floats
    """For each source point, its signed distance from the surface, or 0."""


def align(
    source_mm: Floats,
    target: TargetSurface,
    T_target_source: Floats,
    steps: int = MOST_STEPS,
    resize: bool = False,
) -> Alignment:
    """Refine a transform, and with `resize` its scale too. The source has a float32 row for each axis."""
    T = T_target_source.copy()
    return Alignment(
        T, *_iterate(source_mm, target.planes, target.closest, target.corner_mm, T, steps, resize)
    )


def moved(T_target_source: Floats, points_mm: Floats) -> Floats:
    """N × 3 points in the target frame, as float32."""
    return _moved(T_target_source, points_mm.ravel()).reshape(-1, 3)


@kernel
def _moved(T: Floats, flat: Floats) -> Floats:
    rows, result = _rows(T), np.empty(len(flat), np.float32)
    for i in range(len(flat) // 3):  # Over flat arrays, this vectorises.
        x, y, z = flat[3 * i], flat[3 * i + 1], flat[3 * i + 2]
        result[3 * i], result[3 * i + 1], result[3 * i + 2] = _move(rows, x, y, z)
    return result


@inner
def _rows(T: Floats) -> tuple[_Row, _Row, _Row]:
    f = np.float32
    return (
        (f(T[0, 0]), f(T[0, 1]), f(T[0, 2]), f(T[0, 3])),
        (f(T[1, 0]), f(T[1, 1]), f(T[1, 2]), f(T[1, 3])),
        (f(T[2, 0]), f(T[2, 1]), f(T[2, 2]), f(T[2, 3])),
    )


@inner
def _move(rows: tuple[_Row, _Row, _Row], x: np.float32, y: np.float32, z: np.float32) -> _Row:
    a, b, c = rows
    return (
        a[0] * x + a[1] * y + a[2] * z + a[3],
        b[0] * x + b[1] * y + b[2] * z + b[3],
        c[0] * x + c[1] * y + c[2] * z + c[3],
    )


@kernel
def _iterate(
    source: Floats, planes: Floats, voxels: Indices, corner_mm: Floats, T: Floats, steps: int, resize: bool
) -> tuple[int, Indices, Floats]:
    """Refine `T` in place."""
    closest = np.empty(source.shape[1], np.int32)
    pairs, terms = np.empty((8, len(closest)), np.float32), np.empty((8, len(closest)), np.float32)
    # The damping keeps a ball or a sheet, which can slide freely, where it is.
    damping, taken, settled = 1e-3 * len(closest) + 1e-9, 0, False
    while True:
        _match(source, planes, voxels, corner_mm, T, closest, pairs)
        if settled or taken == steps:
            return taken, closest, pairs[6]
        _linearise(pairs, np.float32(LAST_TOLERANCE_MM if taken else FIRST_TOLERANCE_MM), terms)
        twist = least_squares(terms[1 - resize :], damping)
        _twist(T, twist)
        settled = taken > 0 and sqrt(dot(twist, twist)) < SETTLED_MM
        taken += 1


@inner
def _match(
    source: Floats,
    planes: Floats,
    voxels: Indices,
    corner_mm: Floats,
    T: Floats,
    closest: Indices,
    pairs: Floats,
) -> None:
    """Fill the rows of `pairs`: each moved point, the normal there, its distance and the root of trust."""
    f, rows, table = np.float32, _rows(T), voxels.ravel()
    width, height, depth = f(voxels.shape[0]), f(voxels.shape[1]), f(voxels.shape[2])
    left, top, front, voxel = f(corner_mm[0]), f(corner_mm[1]), f(corner_mm[2]), f(VOXEL_MM)
    for i in range(len(closest)):  # Kept apart from the look-ups, this vectorises.
        x, y, z = _move(rows, source[0, i], source[1, i], source[2, i])
        u, v, w = np.floor((x - left) / voxel), np.floor((y - top) / voxel), np.floor((z - front) / voxel)
        inside = (u >= 0) & (u < width) & (v >= 0) & (v < height) & (w >= 0) & (w < depth)
        pairs[0, i], pairs[1, i], pairs[2, i] = x, y, z
        closest[i] = np.int32((u * height + v) * depth + w if inside else f(0))  # A corner is out of reach.
    for i in range(len(closest)):
        closest[i] = table[np.uint32(closest[i])]
    for i in range(len(closest)):
        j = closest[i]
        nx, ny, nz, offset, root = planes[j, 0], planes[j, 1], planes[j, 2], planes[j, 3], planes[j, 4]
        pairs[6, i] = pairs[0, i] * nx + pairs[1, i] * ny + pairs[2, i] * nz - offset
        pairs[3, i], pairs[4, i], pairs[5, i], pairs[7, i] = nx, ny, nz, root


@inner
def _linearise(pairs: Floats, tolerance_mm: np.float32, terms: Floats) -> None:
    """Fill `terms`: how each point's distance follows growth, turn and shift, then the change wanted."""
    f = np.float32
    for i in range(pairs.shape[1]):
        distance, share = pairs[6, i], pairs[6, i] / tolerance_mm
        root = pairs[7, i] * max(f(1) - share * share, f(0))  # Squared, this is Tukey's biweight.
        x, y, z = pairs[0, i] / f(LEVER_MM), pairs[1, i] / f(LEVER_MM), pairs[2, i] / f(LEVER_MM)
        nx, ny, nz = root * pairs[3, i], root * pairs[4, i], root * pairs[5, i]
        terms[0, i], terms[7, i] = x * nx + y * ny + z * nz, -root * distance
        terms[1, i], terms[2, i], terms[3, i] = y * nz - z * ny, z * nx - x * nz, x * ny - y * nx
        terms[4, i], terms[5, i], terms[6, i] = nx, ny, nz


@inner
def _twist(T: Floats, twist: Floats) -> None:
    """Apply the rigid motion of a small twist, by Cayley's formula, and any growth before it."""
    x, y, z = twist[-6] / LEVER_MM / 2, twist[-5] / LEVER_MM / 2, twist[-4] / LEVER_MM / 2
    s, growth = 2 / (1 + x * x + y * y + z * z), 1 + (twist[0] / LEVER_MM if len(twist) > 6 else 0)
    for k in range(4):
        a, b, c, d = growth * T[0, k], growth * T[1, k], growth * T[2, k], growth * T[3, k]
        p, q, r = y * c - z * b, z * a - x * c, x * b - y * a
        T[0, k] = a + s * (p + y * r - z * q) + d * twist[-3]
        T[1, k] = b + s * (q + z * p - x * r) + d * twist[-2]
        T[2, k] = c + s * (r + x * q - y * p) + d * twist[-1]


@kernel
def _find_closest(points: Floats, closest: Indices, least: Floats) -> None:
    """Give each voxel its closest point within reach. Points are in voxels, whose centres are whole."""
    reach = REACH_MM / VOXEL_MM
    width, height, depth = closest.shape
    for j in range(len(points)):
        x, y, z = points[j, 0], points[j, 1], points[j, 2]
        for u in range(max(ceil(x - reach), 0), min(floor(x + reach) + 1, width)):
            for v in range(max(ceil(y - reach), 0), min(floor(y + reach) + 1, height)):
                aside = (u - x) ** 2 + (v - y) ** 2
                chord = sqrt(max(reach * reach - aside, 0.0))
                for w in range(max(ceil(z - chord), 0), min(floor(z + chord) + 1, depth)):
                    square = aside + (w - z) ** 2
                    if square < least[u, v, w]:
                        least[u, v, w], closest[u, v, w] = square, j
