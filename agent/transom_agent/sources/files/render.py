"""Draws scattered points as a depth image without pinholes."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from transom_agent.sources.limits import check_size
from transom_protocol.arrays import ColourImage, Floats, Indices, Mask
from transom_protocol.camera import Intrinsics

WIDEST_RAY = 1.5
"""Sideways over forwards: 56° off the axis."""

MARGIN_MM = 80
"""Empty space around the points, so that a cropped face is not at the image's edge."""

SURFACE_MM = 15
"""Points further than this behind the nearest in their pixel are hidden."""

FAINTEST_SHARE = 0.1
MENDING_PASSES = 4


def sample_spacing(points_mm: Floats) -> float:
    """The angle in radians between neighbouring points, from how many share a coarse cell."""
    rays = (points_mm[:, :2] / points_mm[:, 2:]).clip(-WIDEST_RAY, WIDEST_RAY)
    low, high = np.percentile(rays, [1, 99], axis=0)
    spacing = max(float(np.sqrt(np.prod(high - low) / len(rays))), 1e-5)
    for _ in range(2):
        cell = 5 * spacing
        column, row = np.floor(rays / cell).astype(np.int64).T
        cells, cell_of = np.unique(row * 2**32 + column, return_inverse=True)
        in_front = _near_the_front(cell_of, points_mm[:, 2], len(cells), 3 * SURFACE_MM)
        counts = np.bincount(cell_of[in_front])
        # Over points, so that half-empty cells count for little; low, so that sparse parts get no holes.
        spacing = max(cell / float(np.sqrt(np.percentile(np.repeat(counts, counts), 20))), 1e-5)
    return spacing


def render(
    points_mm: Floats, colours: ColourImage | None, camera: Intrinsics, *, resample: bool
) -> tuple[Floats, ColourImage | None, Intrinsics]:
    """Depth, colour and intrinsics of the window that holds the points.

    Points on the camera's own rays need no resampling, and their holes are the sensor's.
    """
    pixels = camera.project(points_mm)
    margin_px = int(np.clip(MARGIN_MM * camera.fx / np.median(points_mm[:, 2]), 2, 200))
    left, top = np.floor(pixels.min(axis=0)).astype(int) - margin_px
    pixels = pixels - (left, top)
    columns, rows = np.ceil(pixels.max(axis=0)).astype(int) + margin_px
    check_size(columns, rows)

    values = points_mm[:, 2:] if colours is None else np.hstack([points_mm[:, 2:], colours])
    point, (u, v), share = _footprints(pixels if resample else np.rint(pixels))
    image = _blend(v * columns + u, values[point], share, rows * columns).reshape(rows, columns, -1)
    for _ in range(MENDING_PASSES if resample else 0):
        _mend(image)
    picture = None if colours is None else np.rint(image[..., 1:]).astype(np.uint8)
    return image[..., 0], picture, camera.window(left, top)


def _footprints(pixels: Floats) -> tuple[Indices, Indices, Floats]:
    """Each point's bilinear shares in the four pixels around it: point, (u, v) and share."""
    corners = np.floor(pixels)[:, None] + ((0, 0), (1, 0), (0, 1), (1, 1))
    shares = (1 - abs(corners - pixels[:, None])).prod(axis=2)
    point, corner = np.nonzero(shares > FAINTEST_SHARE)
    return point, corners[point, corner].astype(np.int64).T, shares[point, corner]


def _blend(pixel: Indices, values: Floats, share: Floats, size: int) -> Floats:
    """For each pixel, the weighted mean over its nearest surface. The first value is the depth."""
    share = share * _near_the_front(pixel, values[:, 0], size, SURFACE_MM)
    total = np.bincount(pixel, share, size).clip(FAINTEST_SHARE)
    return np.stack([np.bincount(pixel, share * value, size) / total for value in values.T], axis=1)


def _near_the_front(cell: Indices, depth_mm: Floats, cells: int, within_mm: float) -> Mask:
    nearest_mm = np.full(cells, np.inf)
    np.minimum.at(nearest_mm, cell, depth_mm)
    near: Mask = depth_mm < nearest_mm[cell] + within_mm
    return near


def _mend(image: Floats) -> None:
    """Close pinholes, whether empty or showing what lies behind: most of their neighbours are nearer."""
    depth_mm = np.where(image[..., 0] > 0, image[..., 0], np.inf)
    around_mm = sliding_window_view(depth_mm, (3, 3))
    behind_mm = depth_mm[1:-1, 1:-1] - 2 * SURFACE_MM
    nearer = np.sum(
        [around_mm[..., row, column] < behind_mm for row in range(3) for column in range(3)], axis=0
    )
    v, u = np.nonzero(nearer >= 5)
    middle = np.argsort(around_mm[v, u].reshape(-1, 9), axis=1)[np.arange(len(v)), nearer[v, u] // 2]
    image[v + 1, u + 1] = image[v + middle // 3, u + middle % 3]
