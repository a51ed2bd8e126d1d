"""The paper's three ways to find the square of depth that goes with a face detected in colour."""

from enum import StrEnum

import cv2
import numpy as np

from transom_protocol.arrays import DepthImage
from transom_server.colour.square import Square

EDGE_MM = 40
"""A step in depth this high is the face's outline, not a part of it."""


class Alignment(StrEnum):
    BASELINE = "baseline"
    """The colour square, as it is."""
    A = "a"
    """Its size, centred on the nose tip."""
    B = "b"
    """Centred on the nose tip, and as wide as from the edge on its left to the edge on its right."""

    def depth_square(self, depth_mm: DepthImage, detected: Square) -> Square:
        """`detected` is the colour square, carried into the crop as if the two cameras lined up."""
        if self is Alignment.BASELINE or (nose := _nose_tip(depth_mm, detected)) is None:
            return detected
        return Square(*nose, detected.side if self is Alignment.A else _width_at(depth_mm, *nose))


def _nose_tip(depth_mm: DepthImage, within: Square) -> tuple[int, int] | None:
    """The middle of the square's nearest readings, once a median has removed the stray ones."""
    smooth = cv2.medianBlur(depth_mm, 3)
    v, u = np.indices(smooth.shape)
    inside = (smooth > 0) & (np.maximum(abs(u - within.u), abs(v - within.v)) <= within.side / 2)
    if not inside.any():
        return None
    nearest = np.argwhere(inside & (smooth == smooth[inside].min()))
    row, column = nearest[np.linalg.norm(nearest - np.median(nearest, axis=0), axis=1).argmin()].tolist()
    return column, row


def _width_at(depth_mm: DepthImage, u: int, v: int) -> float:
    smooth = cv2.medianBlur(depth_mm, 3)
    behind_mm = (
        np.where(smooth > 0, smooth.astype(int) - int(smooth[v, u]), 255).clip(0, 255).astype(np.uint8)
    )
    # Sobel's operator answers a step with four times its height.
    edges = np.flatnonzero(cv2.Canny(behind_mm, 3 * EDGE_MM, 4 * EDGE_MM)[v])
    return float(edges[edges > u].min(initial=depth_mm.shape[1]) - edges[edges < u].max(initial=-1))
