"""Removes small, detached clusters of points: strands of hair, jewellery, flying pixels."""

import numpy as np

from transom_protocol.arrays import DepthImage, Floats, Indices
from transom_protocol.crop import Crop
from transom_server.kernel import kernel

LEAST_AREA_MM2 = 1000 * (600 / 575.8) ** 2
"""The paper's 1,000 points, as the area they cover for its Kinect v1 at 0.6 m."""
GAP_MM = 17
"""Neighbouring pixels further apart than this are on different surfaces. It spans two 8 mm depth steps."""

_NOTHING = -1000


def solid_points(crop: Crop) -> Floats:
    """The crop's points in the camera frame, N × 3."""
    camera = crop.intrinsics
    return _solid_points(
        crop.depth_mm, float(camera.fx), float(camera.fy), float(camera.cx), float(camera.cy)
    )


@kernel
def _solid_points(depth_mm: DepthImage, fx: float, fy: float, cx: float, cy: float) -> Floats:
    """A flood fill. The image has a border, and is flat, so that each neighbour is one step away."""
    rows, columns = depth_mm.shape
    width = columns + 1
    unvisited = np.full((rows + 2) * width, _NOTHING, np.int32)
    for v in range(rows):
        for u in range(columns):
            unvisited[(v + 1) * width + u] = depth_mm[v, u] if depth_mm[v, u] else _NOTHING

    pixels, depths = np.empty(depth_mm.size + 1, np.uint32), np.empty(depth_mm.size + 1, np.int32)
    end = 0
    for seed in range(len(unvisited)):
        if unvisited[seed] != _NOTHING:
            pixels[end], depths[end], unvisited[seed] = seed, unvisited[seed], _NOTHING
            start, end = end, _flood(unvisited, width, pixels, depths, end)
            area_mm2 = 0.0
            for z in depths[start:end]:
                area_mm2 += z / fx * z / fy
            end = end if area_mm2 >= LEAST_AREA_MM2 else start

    points = np.empty((end, 3), np.float32)
    for i in range(end):
        row, z = np.floor((pixels[i] + 0.5) / width), depths[i]
        points[i, 0], points[i, 1] = (pixels[i] - row * width - cx) * z / fx, (row - 1 - cy) * z / fy
        points[i, 2] = z
    return points


@kernel
def _flood(unvisited: Indices, width: int, pixels: Indices, depths: Indices, start: int) -> int:
    """Queue all that joins the pixel at `start`, and return the queue's end. No branch hangs on a depth."""
    front, end = np.uint32(start), np.uint32(start + 1)
    while front < end:
        pixel, z = pixels[front], depths[front]
        front = np.uint32(front + 1)
        for step in (-width, width, -1, 1):
            beside = np.uint32(pixel + step)
            depth = unvisited[beside]
            joins = abs(depth - z) <= GAP_MM
            pixels[end], depths[end], unvisited[beside] = beside, depth, depth if not joins else _NOTHING
            end = np.uint32(end + joins)
    return int(end)
