"""The BIWI Kinect Head Pose Database: run-length coded `.bin` frames beside a `depth.cal`."""

import re
import struct
from pathlib import Path

import msgspec
import numpy as np

from transom_agent.frame import Frame
from transom_agent.sources.files.calibration import Calibration, nearest_camera_json
from transom_agent.sources.files.grid import frame_from_grid
from transom_agent.sources.limits import MAX_SIDE_PX, blaming, check_size, read_bytes
from transom_agent.sources.options import ReadOptions
from transom_protocol.arrays import DepthImage

PAIR = struct.Struct("<ii")
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def read(path: Path, options: ReadOptions) -> Frame:
    return frame_from_grid(path, _decode(read_bytes(path)), options, _find_calibration)


def is_frame(path: Path) -> bool:
    """False for the `_pose.bin` files, which start with floats."""
    with path.open("rb") as file:
        return all(0 < side <= MAX_SIDE_PX for side in PAIR.unpack(file.read(PAIR.size).ljust(PAIR.size)))


def _decode(data: bytes) -> DepthImage:
    """Width and height; then runs of a count of empty pixels, a count of depths, and those depths."""
    if len(data) < PAIR.size:
        raise ValueError("is empty or cut short")
    columns, rows = PAIR.unpack_from(data)
    check_size(columns, rows)
    depth = np.zeros(rows * columns, np.uint16)
    at, pixel = PAIR.size, 0
    while pixel < depth.size:
        if at + PAIR.size > len(data):
            raise ValueError(f"is cut short after {pixel} of its {depth.size} pixels")
        empty, full = PAIR.unpack_from(data, at)
        at, pixel = at + PAIR.size, pixel + empty
        if (
            min(empty, full) < 0
            or empty + full == 0
            or pixel + full > depth.size
            or at + 2 * full > len(data)
        ):
            raise ValueError("is damaged or cut short: a run of pixels does not fit")
        depth[pixel : pixel + full] = np.frombuffer(data, "<u2", full, at)
        at, pixel = at + 2 * full, pixel + full
    return depth.reshape(rows, columns)


def _find_calibration(frame: Path) -> Calibration | None:
    for name in ("depth.cal", "depth.CAL", "DEPTH.CAL"):
        if (file := frame.with_name(name)).is_file():
            return _read_depth_cal(file)
    return nearest_camera_json(frame)


def _read_depth_cal(path: Path) -> Calibration:
    """It starts with the camera matrix; distortion and a pose follow."""
    with blaming(path):
        lines = read_bytes(path).decode("utf-8-sig", "replace").splitlines()
        rows = [words for words in map(str.split, lines) if words and NUMBER.fullmatch(words[0])]
        matrix = [float(word) for words in rows[:3] for word in words if NUMBER.fullmatch(word)]
        match matrix:
            case [fx, 0, cx, 0, fy, cy, 0, 0, 1]:
                return msgspec.convert({"fx": fx, "fy": fy, "cx": cx, "cy": cy}, Calibration)
        raise ValueError("does not start with a camera matrix: the lines `fx 0 cx`, `0 fy cy` and `0 0 1`")
