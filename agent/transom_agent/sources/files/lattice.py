"""Finds the camera that a cloud came from: a pinhole camera's rays form a regular lattice."""

import numpy as np

from transom_agent.sources.files.render import sample_spacing
from transom_protocol.arrays import Floats, Indices
from transom_protocol.camera import Intrinsics

TOLERANCE_PX = 0.1
"""Root mean square. Rays that are not on a lattice leave 0.29."""

FOCAL_RANGE_PX = (50, 2000)


def camera_of_grid(points_mm: Floats, rows: Indices, columns: Indices) -> Intrinsics | None:
    """From points whose pixels are known."""
    if points_mm[:, 2].min() < 1:
        return None
    rays = points_mm[:, :2] / points_mm[:, 2:]
    across, down = _fit(rays[:, 0], columns), _fit(rays[:, 1], rows)
    return Intrinsics(across[0], down[0], across[1], down[1]) if across and down else None


def camera_of_points(points_mm: Floats) -> Intrinsics | None:
    """From points in any order. The principal point is found only up to whole pixels."""
    if points_mm[:, 2].min() < 1:
        return None
    spacing = sample_spacing(points_mm)
    rays = points_mm[:, :2] / points_mm[:, 2:]
    return camera_of_grid(points_mm, _count_off(rays[:, 1], spacing), _count_off(rays[:, 0], spacing))


def _count_off(slopes: Floats, spacing: float) -> Indices:
    """Number the bunches that the slopes fall into, leaving out numbers where a bunch is missing."""
    order = np.argsort(slopes)
    bunch = np.cumsum(np.diff(slopes[order], prepend=slopes.min()) > spacing / 5)
    gaps = np.diff(np.bincount(bunch, slopes[order]) / np.bincount(bunch))
    numbers = np.zeros(len(slopes), np.int64)
    if gaps.size:
        pitch = np.median(gaps)
        numbers[order] = np.cumsum([0, *np.rint(gaps / pitch).clip(0, 1e6)])[bunch]
    return numbers


def _fit(slopes: Floats, pixels: Indices) -> tuple[float, float] | None:
    """Focal length and principal point along one axis."""
    if np.ptp(pixels) < 8 or not 1e-6 < slopes.std() < 10:
        return None
    focal_px = np.cov(slopes, pixels, bias=True)[0, 1] / slopes.var()
    centres_px = pixels - focal_px * slopes
    fits = centres_px.std() < TOLERANCE_PX and FOCAL_RANGE_PX[0] < abs(focal_px) < FOCAL_RANGE_PX[1]
    return (float(abs(focal_px)), float(centres_px.mean())) if fits else None
