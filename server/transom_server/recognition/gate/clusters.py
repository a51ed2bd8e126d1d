"""Removes small, detached clusters of points: strands of hair, jewellery, flying pixels."""

import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_protocol.crop import Crop
from transom_server.recognition.kernel import inner, kernel

LEAST_AREA_MM2 = 1000 * (600 / 575.8) ** 2
"""The paper's 1,000 points, as the area they cover for its Kinect v1 at 0.6 m."""
GAP_MM = 17
"""Neighbouring pixels further apart than this are on different surfaces. It spans two 8 mm depth steps."""

_NOTHING = -1000


def solid_points(crop: Crop) -> Floats:
    """The crop's points in the camera frame, N × 3."""
    camera, (rows, columns) = crop.intrinsics, crop.depth_mm.shape
    bordered = np.zeros((rows + 2, columns + 1), np.int32)
    bordered[1:-1, :-1] = crop.depth_mm
    lens = float(camera.fx), float(camera.fy), float(camera.cx), float(camera.cy)
    return _solid_points(bordered.ravel(), columns + 1, *lens).reshape(-1, 3)


@kernel
def _solid_points(unvisited: Indices, width: int, fx: float, fy: float, cx: float, cy: float) -> Floats:
    """A flood fill. The image has a border, and is flat, so that each neighbour is one step away."""
    for pixel in range(len(unvisited)):
        unvisited[pixel] = unvisited[pixel] if unvisited[pixel] else _NOTHING
    pixels, depths = np.empty(len(unvisited), np.int32), np.empty(len(unvisited), np.int32)
    end = np.int64(0)
    for seed in range(len(unvisited)):
        if unvisited[seed] != _NOTHING:
            pixels[end], depths[end], unvisited[seed] = seed, unvisited[seed], _NOTHING
            start, end = end, _flood(unvisited, width, pixels, depths, end)
            area_mm2 = 0.0
            for at in range(np.uint64(start), np.uint64(end)):
                area_mm2 += depths[at] / fx * depths[at] / fy
            end = end if area_mm2 >= LEAST_AREA_MM2 else start

    flat = np.empty(3 * end, np.float32)
    for i in range(end):
        row, z = np.floor((pixels[i] + 0.5) / width), depths[i]
        flat[3 * i], flat[3 * i + 1] = (pixels[i] - row * width - cx) * z / fx, (row - 1 - cy) * z / fy
        flat[3 * i + 2] = z
    return flat


@inner
def _flood(unvisited: Indices, width: int, pixels: Indices, depths: Indices, start: np.int64) -> np.int64:
    """Queue all that joins the pixel at `start`, and return the queue's end. No branch hangs on a depth."""
    one, row = np.uint64(1), np.uint64(width)
    front, end = np.uint64(start), np.uint64(start) + one
    while front < end:
        pixel, z = np.uint64(pixels[front]), depths[front]
        front += one
        up, down, left, right = pixel - row, pixel + row, pixel - one, pixel + one
        around = unvisited[up], unvisited[down], unvisited[left], unvisited[right]  # Read before any write.
        for beside, depth in ((up, around[0]), (down, around[1]), (left, around[2]), (right, around[3])):
            joins = np.uint64(depth - z + GAP_MM) <= np.uint64(2 * GAP_MM)
            pixels[end], depths[end], unvisited[beside] = beside, depth, _NOTHING if joins else depth
            end += np.uint64(joins)
    return np.int64(end)
