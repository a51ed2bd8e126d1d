"""The cube crop: cuts one head out of a frame, so that the rest need not leave the camera's host."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from math import ceil

import numpy as np

from transom_agent.finder.head import Head
from transom_agent.frame import Frame
from transom_agent.picture_windows import colour_window, infrared_window
from transom_protocol.arrays import Floats
from transom_protocol.camera import Intrinsics
from transom_protocol.crop import CUBE_CENTRE_MM, CUBE_EDGE_MM, Crop
from transom_protocol.pose import transformed

CORNERS_MM = np.array(list(product((-0.5, 0.5), repeat=3))) * CUBE_EDGE_MM
LONGEST_SIDE_PX = 500
"""A cube has under 256 depths, so a byte a pixel: however noisy, this and its pictures fit one message."""


def cube_crop(
    frame: Frame, head: Head, *, colour: bool, infrared: bool = False, others: Sequence[Head] = ()
) -> Crop:
    """`others` are the rest of the heads in view; what is nearer to one of them is left out."""
    centre_mm = _centre_mm(head)
    corners_px = frame.intrinsics.project(centre_mm + CORNERS_MM)
    left, top = np.maximum(corners_px.min(axis=0), 0).astype(int).tolist()
    right, bottom = np.maximum(corners_px.max(axis=0) + 1, 0).astype(int).tolist()
    depth_mm = frame.depth_mm[top:bottom, left:right]
    if (step := ceil(max(depth_mm.shape) / LONGEST_SIDE_PX)) > 1:
        return cube_crop(_thinned(frame, step), head, colour=colour, infrared=infrared, others=others)

    offsets = frame.intrinsics.window(left, top).coordinates(depth_mm)
    offsets -= centre_mm.astype(np.float32)[:, None, None]
    inside = np.logical_and.reduce(np.abs(offsets) <= CUBE_EDGE_MM / 2)
    for other in others:
        towards = _centre_mm(other) - centre_mm
        inside &= np.tensordot(towards, offsets, 1) <= towards @ towards / 2

    rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
    if len(rows):
        depth_mm = (depth_mm * inside)[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        left, top = left + int(columns[0]), top + int(rows[0])
    else:
        depth_mm = np.zeros((1, 1), np.uint16)
    return Crop(
        np.ascontiguousarray(depth_mm),
        frame.intrinsics.window(left, top),
        head.pose,
        head.score,
        colour_window(frame, depth_mm, left, top, alone=not others) if colour else None,
        infrared_window(frame, depth_mm, left, top) if infrared else None,
    )


def _thinned(frame: Frame, step: int) -> Frame:
    """The middle pixel of each block. A mean would make up depths between a face and its background."""
    first = step // 2
    camera = frame.intrinsics.window(first, first)
    thinned = Intrinsics(camera.fx / step, camera.fy / step, camera.cx / step, camera.cy / step)
    return replace(frame, depth_mm=frame.depth_mm[first::step, first::step], intrinsics=thinned)


def _centre_mm(head: Head) -> Floats:
    return transformed(head.pose.T_camera_face, np.array(CUBE_CENTRE_MM))
