"""SHOT (Tombari, Salti and Di Stefano, 2010): histograms of normals in 32 volumes around a centre.

The layout is PCL's: 8 azimuths × 2 shells × 2 elevations × 11 bins of the cosine between a normal
and the reference frame's z axis.
"""

from math import pi
from typing import Literal

import numpy as np

from transom_protocol.arrays import Floats
from transom_server.recognition.features.eigen import Vector, cross, eigenvector, extreme_eigenvalues, scaled
from transom_server.recognition.features.grid import Grid, cell_at, gather, grid_of, room_for
from transom_server.recognition.features.surface import Surface
from transom_server.recognition.kernel import inner, kernel

SHOT_RADIUS_MM = 30.0
SHOT_LENGTH = 352
MIN_NEIGHBOURS = 5


def shot_descriptors(
    surface: Surface, centres_mm: Floats, radius_mm: float = SHOT_RADIUS_MM, axes: Floats | None = None
) -> Floats:
    """A float32 row of unit length for each centre, or of zeros where too little surface is near it.

    Each centre finds its own reference frame, unless `axes` gives one for all as rows of x, y and z:
    `np.eye(3)` is the frame that the points are in.
    """
    descriptors = np.zeros((len(centres_mm), SHOT_LENGTH), np.float32)
    if len(surface.points_mm):
        fields = np.empty((6, len(surface.points_mm)), np.float32)
        fields[:3], fields[3:] = surface.points_mm.T, surface.normals.T
        grid, centres_mm = grid_of(fields, radius_mm), np.array(centres_mm, np.float32, order="C")
        frame = np.array(np.eye(3) if axes is None else axes, np.float32, order="C")
        _describe(grid, centres_mm, np.float32(radius_mm), frame, axes is None or None, descriptors)
    descriptors /= np.sqrt(np.einsum("ij,ij->i", descriptors, descriptors))[:, None] + 1e-30
    return descriptors


@kernel
def _describe(
    grid: Grid,
    centres_mm: Floats,
    radius_mm: np.float32,
    frame: Floats,
    own_frames: Literal[True] | None,
    descriptors: Floats,
) -> None:
    """With None, unlike False, numba does not compile what finds a frame."""
    near, bins = room_for(grid, 6), room_for(grid, 4)
    for i in range(len(centres_mm)):
        x, y, z = centres_mm[i, 0], centres_mm[i, 1], centres_mm[i, 2]
        offered = gather(grid, cell_at(grid, x, y), near) if np.isfinite(x + y + z) else 0
        count = _support(near, offered, (x, y, z), radius_mm)
        if count < MIN_NEIGHBOURS:
            continue
        if own_frames is not None and not _find_frame(near, count, radius_mm, frame):
            continue
        _locate(near, count, radius_mm, frame, bins)
        _vote(bins, count, descriptors[i])


@inner
def _support(near: Floats, offered: int, centre_mm: Vector, radius_mm: np.float32) -> int:
    """Keep in `near` the offsets and normals of the points around a centre, and count them."""
    (cx, cy, cz), count = centre_mm, 0
    for j in range(offered):
        x, y, z = near[0, j] - cx, near[1, j] - cy, near[2, j] - cz
        square, at = x * x + y * y + z * z, np.uint32(count)
        near[0, at], near[1, at], near[2, at] = x, y, z
        near[3, at], near[4, at], near[5, at] = near[3, j], near[4, j], near[5, j]
        count += (square > 0) & (square < radius_mm * radius_mm)  # Or else the next point overwrites it.
    return count


@inner
def _find_frame(near: Floats, count: int, radius_mm: np.float32, frame: Floats) -> bool:
    """Fill `frame` with the principal axes of the offsets, close ones weighing most, if they have any."""
    xx = xy = xz = yy = yz = zz = np.float32(0)
    for j in range(count):
        x, y, z = near[0, j], near[1, j], near[2, j]
        w = radius_mm - np.sqrt(x * x + y * y + z * z)
        xx, xy, xz = xx + w * x * x, xy + w * x * y, xz + w * x * z
        yy, yz, zz = yy + w * y * y, yz + w * y * z, zz + w * z * z
    covariance = (
        np.float64(xx),
        np.float64(xy),
        np.float64(xz),
        np.float64(yy),
        np.float64(yz),
        np.float64(zz),
    )
    smallest, largest = extreme_eigenvalues(covariance)
    x_axis = _towards_most(near, count, eigenvector(covariance, largest))
    z_axis = _towards_most(near, count, eigenvector(covariance, smallest))
    y_axis = cross(z_axis, x_axis)
    for k in range(3):
        frame[0, k], frame[1, k], frame[2, k] = x_axis[k], y_axis[k], z_axis[k]
    return y_axis[0] != 0 or y_axis[1] != 0 or y_axis[2] != 0


@inner
def _towards_most(near: Floats, count: int, axis: Vector) -> Vector:
    """The axis or its opposite, whichever has more points ahead of it; on a tie, the farther ones."""
    f = np.float32
    majority = total_mm = f(0)
    for j in range(count):
        ahead_mm = near[0, j] * f(axis[0]) + near[1, j] * f(axis[1]) + near[2, j] * f(axis[2])
        majority, total_mm = majority + (f(1) if ahead_mm >= 0 else f(-1)), total_mm + ahead_mm
    return scaled(axis, -1.0 if majority < 0 or (majority == 0 and total_mm < 0) else 1.0)


@inner
def _locate(near: Floats, count: int, radius_mm: np.float32, frame: Floats, bins: Floats) -> None:
    """Fill `bins` with each point's azimuth, shell, elevation and cosine; bin k spans k to k + 1."""
    x0, x1, x2 = frame[0, 0], frame[0, 1], frame[0, 2]
    y0, y1, y2 = frame[1, 0], frame[1, 1], frame[1, 2]
    z0, z1, z2 = frame[2, 0], frame[2, 1], frame[2, 2]
    for j in range(count):
        a, b, c = near[0, j], near[1, j], near[2, j]
        x, y, z = a * x0 + b * x1 + c * x2, a * y0 + b * y1 + c * y2, a * z0 + b * z1 + c * z2
        cosine = near[3, j] * z0 + near[4, j] * z1 + near[5, j] * z2
        bins[0, j] = np.float32(4) + np.float32(4 / pi) * _arctan2(y, x)
        bins[1, j] = np.float32(2) / radius_mm * np.sqrt(x * x + y * y + z * z)
        bins[2, j] = np.float32(1) + np.float32(2 / pi) * _arctan2(z, np.sqrt(x * x + y * y))
        bins[3, j] = np.float32(5.5) + np.float32(5) * cosine


@inner
def _arctan2(y: np.float32, x: np.float32) -> np.float32:
    """To 1e-5 radians (Abramowitz and Stegun 4.4.47), in a form that vectorises."""
    steep = abs(y) > abs(x)
    t = (abs(x) if steep else abs(y)) / ((abs(y) if steep else abs(x)) + np.float32(1e-30))
    s = t * t
    tail = np.float32(0.1801410) + s * (np.float32(-0.0851330) + s * np.float32(0.0208351))
    angle = t * (np.float32(0.9998660) + s * (np.float32(-0.3302995) + s * tail))
    angle = np.float32(pi / 2) - angle if steep else angle
    angle = np.float32(pi) - angle if x < 0 else angle
    return -angle if y < 0 else angle


@inner
def _vote(bins: Floats, count: int, histogram: Floats) -> None:
    """Each point casts a vote along each of the four axes, shared between its bin and the next nearest.

    Working out the votes vectorises, so it is kept apart from adding them up.
    """
    places, votes = np.empty((5, count), np.uint32), np.empty((5, count), np.float32)
    for j in range(count):
        azimuth, next_azimuth, azimuth_share = _split(bins[0, j], np.float32(7))
        shell, next_shell, shell_share = _split(bins[1, j], np.float32(1))
        elevation, next_elevation, elevation_share = _split(bins[2, j], np.float32(1))
        cosine, next_cosine, cosine_share = _split(bins[3, j], np.float32(10))
        # PCL wraps the eleven cosine bins around at ten. So do we, since the paper's figures rest on it.
        next_cosine += 10 * (next_cosine < 0) - 10 * (next_cosine >= 10)
        volume = azimuth * 4 + shell * 2 + elevation
        places[0, j], places[4, j] = volume * 11 + cosine, volume * 11 + next_cosine
        places[1, j] = ((next_azimuth & 7) * 4 + (volume & 3)) * 11 + cosine
        places[2, j], places[3, j] = (volume ^ 2) * 11 + cosine, (volume ^ 1) * 11 + cosine
        votes[0, j] = np.float32(4) - (azimuth_share + shell_share + elevation_share + cosine_share)
        votes[1, j], votes[4, j] = azimuth_share, cosine_share
        votes[2, j] = shell_share if next_shell == 1 - shell else np.float32(0)
        votes[3, j] = elevation_share if next_elevation == 1 - elevation else np.float32(0)
    for j in range(count):
        for k in range(5):
            histogram[places[k, j]] += votes[k, j]


@inner
def _split(position: np.float32, last: np.float32) -> tuple[int, int, np.float32]:
    """A position's bin, the next nearest bin, and that one's share of the vote."""
    whole = min(max(np.floor(position), np.float32(0)), last)
    offset, own = position - whole - np.float32(0.5), int(np.int32(whole))
    return own, own + (1 if offset > 0 else -1), abs(offset)
