"""3D SIFT: keypoints where curvature peaks or dips, in space and in scale."""

from dataclasses import dataclass

import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_server.recognition.features.grid import Grid, gather, grid_of, room_for
from transom_server.recognition.features.surface import Surface
from transom_server.recognition.kernel import inner, kernel

NEIGHBOURS = 25
"""An extremum beats this many nearest points, itself included, at its own scale and the two next to it."""

CUTOFF = 3.0
"""Standard deviations at which a Gaussian ends."""


@dataclass(frozen=True)
class Sift:
    min_scale_mm: float
    octaves: int
    scales_per_octave: int
    min_contrast: float = 0.001


COARSE = Sift(min_scale_mm=4.0, octaves=4, scales_per_octave=5)
"""The setting of the paper's Figure 4."""

FINE = Sift(min_scale_mm=3.0, octaves=5, scales_per_octave=10)
"""The setting that the paper calls precise."""


@dataclass(frozen=True, eq=False)
class Keypoints:
    """A position comes once for each scale at which it stands out."""

    points_mm: Floats
    scales_mm: Floats


def sift_keypoints(surface: Surface, sift: Sift = COARSE) -> Keypoints:
    cloud = np.array([*surface.points_mm.T, surface.curvature], np.float32)
    found = [np.empty((4, 0), np.float32)]
    for octave in range(sift.octaves):
        voxel_mm = sift.min_scale_mm * 2**octave
        cloud = _voxel_means(cloud, voxel_mm)
        if cloud.shape[1] < NEIGHBOURS:
            break
        found.append(_octave_keypoints(cloud, voxel_mm, sift))
    keypoints = np.hstack(found)
    return Keypoints(keypoints[:3].T, keypoints[3])


def _voxel_means(cloud: Floats, voxel_mm: float) -> Floats:
    # Depth in whole millimetres lies on voxel faces, where rounding picks the side. Round as PCL does.
    return _means(cloud, np.floor(cloud[:3] / 1000 * (1 / np.float32(voxel_mm / 1000))).astype(np.int64))


@kernel
def _means(cloud: Floats, voxels: Indices) -> Floats:
    """Of the points in each voxel, through a hash table with linear probing."""
    fields, points = cloud.shape
    slots, keys = np.full(2 * points + 1, -1, np.int32), np.empty(points, np.int64)
    sums, count = np.empty((points, fields + 1)), 0
    for i in range(points):
        key = (voxels[2, i] << 42) + (voxels[1, i] << 21) + voxels[0, i]
        slot = (((key * 0x5851F42D4C957F2D) >> 33) & 0x7FFFFFFF) * len(slots) >> 31
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = slot + 1 if slot + 1 < len(slots) else 0
        if slots[slot] < 0:
            slots[slot], keys[count] = count, key
            for field in range(fields + 1):
                sums[count, field] = 0
            count += 1
        for field in range(fields):
            sums[slots[slot], field] += cloud[field, i]
        sums[slots[slot], fields] += 1
    means = np.empty((fields, count), np.float32)
    for voxel in range(count):
        for field in range(fields):
            means[field, voxel] = sums[voxel, field] / sums[voxel, fields]
    return means


def _octave_keypoints(cloud: Floats, voxel_mm: float, sift: Sift) -> Floats:
    """Rows of x, y, z and scale."""
    steps = np.arange(-1, sift.scales_per_octave + 2, dtype=np.float32)
    scales_mm = voxel_mm * 2 ** (steps / sift.scales_per_octave)
    grid = grid_of(cloud, CUTOFF * float(scales_mm[-1]))
    blurred = np.empty((len(scales_mm), cloud.shape[1]), np.float32)
    _blur(grid, scales_mm, sift.scales_per_octave, room_for(grid, len(cloud)), blurred)
    return _extrema(grid.fields, blurred[1:] - blurred[:-1], scales_mm, np.float32(sift.min_contrast))


@kernel
def _blur(grid: Grid, scales_mm: Floats, per_octave: int, near: Floats, blurred: Floats) -> None:
    """Fill `blurred`, scales × points, with Gaussian-weighted means of curvature."""
    coarser = [
        scale for scale in range(len(scales_mm)) if (len(scales_mm) - 1 - scale) // per_octave % 2 == 0
    ]
    f, squares, curvature = np.float32, np.empty_like(near[0]), near[3]
    for cell in range(grid.side * grid.side):
        first, end = grid.starts[cell], grid.starts[cell + 1]
        count = gather(grid, cell, near) if end > first else 0
        for i in range(first, end):
            _squared_distances(near, count, grid.fields[0, i], grid.fields[1, i], grid.fields[2, i], squares)
            for scale in coarser:
                per_variance = f(1) / (scales_mm[scale] * scales_mm[scale])
                total = weights = finer_total = finer_weights = f(0)
                for j in range(count):
                    square = squares[j] * per_variance
                    weight = _gaussian(square) if square <= f(CUTOFF**2) else f(0)
                    # An octave down, the weight is this one's fourth power.
                    finer = weight * weight * (weight * weight) if square <= f(CUTOFF**2 / 4) else f(0)
                    total, weights = total + weight * curvature[j], weights + weight
                    finer_total, finer_weights = finer_total + finer * curvature[j], finer_weights + finer
                blurred[scale, i] = total / weights
                if scale >= per_octave:
                    blurred[scale - per_octave, i] = finer_total / finer_weights


@inner
def _gaussian(square: np.float32) -> np.float32:
    """exp(-square / 2) to 1e-5 up to the cutoff, as a fitted quartic raised to the 8th: `exp` is scalar."""
    f = np.float32
    tail = f(1.9491235e-3) + square * (f(-3.9469975e-5) + square * f(4.7802073e-7))
    root = f(0.99999907) + square * (f(-0.06249527) + square * tail)
    for _ in range(3):
        root *= root
    return root


@kernel
def _extrema(cloud: Floats, contrast: Floats, scales_mm: Floats, least: np.float32) -> Floats:
    """Counting the points that are closer than the closest higher one needs no sorting."""
    count, found, keypoints = cloud.shape[1], 0, np.empty((2 * contrast.size, 4), np.float32)
    best, squares = np.empty(count, np.float32), np.empty(count, np.float32)
    ranks = squares.view(np.int32)  # Positive floats order as their bits do, and integer minima vectorise.
    for scale in range(1, len(contrast) - 1):
        finer, own, coarser = contrast[scale - 1], contrast[scale], contrast[scale + 1]
        for sign in (np.float32(1), np.float32(-1)):
            for i in range(count):
                best[i] = max(max(sign * finer[i], sign * own[i]), sign * coarser[i])
            for i in range(count):
                if not (best[i] == sign * own[i]) & (abs(own[i]) >= least):
                    continue
                _squared_distances(cloud, count, cloud[0, i], cloud[1, i], cloud[2, i], squares)
                closest_higher = never = np.int32(2**31 - 1)
                for j in range(count):
                    rank = ranks[j]
                    closest_higher = min(closest_higher, rank if best[j] > best[i] else never)
                closer = np.int32(0)
                for j in range(count):
                    closer = np.int32(closer + (ranks[j] < closest_higher))
                if closer >= NEIGHBOURS:
                    keypoints[found] = cloud[0, i], cloud[1, i], cloud[2, i], scales_mm[scale]
                    found += 1
    return keypoints[:found].T


@inner
def _squared_distances(cloud: Floats, count: int, x: float, y: float, z: float, squares: Floats) -> None:
    for j in range(count):
        dx, dy, dz = cloud[0, j] - x, cloud[1, j] - y, cloud[2, j] - z
        squares[j] = dx * dx + dy * dy + dz * dz
