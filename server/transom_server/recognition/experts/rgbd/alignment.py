"""The paper's three ways to find the square of depth that goes with a face detected in colour."""

from enum import StrEnum

import cv2
import numpy as np

from transom_protocol.arrays import DepthImage
from transom_protocol.detection.square import INNER, Square
from transom_server.recognition.pictures.quality import blurred

NOSE_BLUR = 0.025
"""In faces."""
EDGE_ROWS = 3
EDGE_MM = 40
"""A step in depth this high is the face's outline, not a part of it."""


class RoiAlignment(StrEnum):
    BASELINE = "baseline"
    """The colour square, as it is."""
    A = "a"
    """Its size, centred on the nose tip."""
    B = "b"
    """Centred on the nose tip, and as wide as from the edge on its left to the edge on its right."""

    def depth_square(self, depth_mm: DepthImage, detected: Square) -> Square:
        """`detected` is the colour square, carried into the crop as if the two cameras lined up."""
        if self is RoiAlignment.BASELINE:
            return detected
        depth_mm = np.asarray(cv2.medianBlur(depth_mm, 3), np.uint16)  # Without stray readings.
        if (nose := _nose_tip(depth_mm, detected.inner())) is None:
            return detected
        return Square(*nose, detected.side if self is RoiAlignment.A else _width_at(depth_mm, *nose) / INNER)


def _nose_tip(depth_mm: DepthImage, within: Square) -> tuple[int, int] | None:
    """The square's nearest point, after a blur that evens out the sensor's steps."""
    v, u = np.indices(depth_mm.shape)
    inside = (depth_mm > 0) & (np.maximum(abs(u - within.u), abs(v - within.v)) <= within.side / 2)
    if not inside.any():
        return None
    smooth_mm = blurred(depth_mm.astype(np.float32), depth_mm > 0, NOSE_BLUR * within.side)
    row, column = np.argwhere(inside)[smooth_mm[inside].argmin()].tolist()
    return column, row


def _width_at(depth_mm: DepthImage, u: int, v: int) -> float:
    """The median of a few rows, since an edge may have a gap."""
    behind_mm = np.where(depth_mm > 0, depth_mm.astype(int) - int(depth_mm[v, u]), 255).clip(0, 255)
    # Sobel's operator answers a step with four times its height.
    edges = cv2.Canny(behind_mm.astype(np.uint8), 3 * EDGE_MM, 4 * EDGE_MM)
    rows = map(np.flatnonzero, edges[max(v - EDGE_ROWS, 0) : v + EDGE_ROWS + 1])
    widths = [row[row > u].min(initial=edges.shape[1]) - row[row < u].max(initial=-1) for row in rows]
    return float(np.median(widths))
