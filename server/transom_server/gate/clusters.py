"""Removes small, detached clusters of points: strands of hair, jewellery, flying pixels."""

import numpy as np

from transom_protocol.arrays import DepthImage, Floats
from transom_protocol.crop import Crop
from transom_server.kernel import kernel

LEAST_AREA_MM2 = 1000 * (600 / 575.8) ** 2
"""The paper's 1,000 points, as the area they cover for its Kinect v1 at 0.6 m."""
GAP_MM = 17
"""Neighbouring pixels further apart than this are on different surfaces. It spans two 8 mm depth steps."""


def solid_points(crop: Crop) -> Floats:
    """The crop's points in the camera frame, N × 3."""
    camera = crop.intrinsics
    return _solid_points(
        np.array(crop.depth_mm, order="C"),
        float(camera.fx),
        float(camera.fy),
        float(camera.cx),
        float(camera.cy),
    )


@kernel
def _solid_points(unvisited: DepthImage, fx: float, fy: float, cx: float, cy: float) -> Floats:
    rows, columns = unvisited.shape
    queue = np.empty((unvisited.size, 3), np.int32)
    end = 0
    for seed in range(unvisited.size):
        row, column = divmod(seed, columns)
        if not unvisited[row, column]:
            continue
        start = front = end
        queue[end, 0], queue[end, 1], queue[end, 2] = row, column, unvisited[row, column]
        unvisited[row, column] = 0
        end += 1
        area = 0.0
        while front < end:
            v, u, z = queue[front, 0], queue[front, 1], queue[front, 2]
            front += 1
            area += z / fx * z / fy
            for nv, nu in ((v - 1, u + 0), (v + 1, u + 0), (v + 0, u - 1), (v + 0, u + 1)):
                if (
                    0 <= nv < rows
                    and 0 <= nu < columns
                    and unvisited[nv, nu]
                    and abs(int(unvisited[nv, nu]) - z) <= GAP_MM
                ):
                    queue[end, 0], queue[end, 1], queue[end, 2] = nv, nu, unvisited[nv, nu]
                    unvisited[nv, nu] = 0
                    end += 1
        if area < LEAST_AREA_MM2:
            end = start

    points = np.empty((end, 3), np.float32)
    for i in range(end):
        z = queue[i, 2]
        points[i, 0], points[i, 1], points[i, 2] = (queue[i, 1] - cx) * z / fx, (queue[i, 0] - cy) * z / fy, z
    return points
