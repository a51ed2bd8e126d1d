"""Runs the finder's network over a window, and reads heads off its output."""

from collections.abc import Iterator
from importlib.resources import files
from itertools import product
from math import hypot, log, tanh

import numpy as np

from transom_agent.finder.features import Window, features
from transom_agent.finder.head import Head
from transom_agent.frame import Frame
from transom_protocol.arrays import Floats
from transom_protocol.inference import OnnxModel
from transom_protocol.pose import HeadPose, line_of_sight, rotation

WEIGHTS = files(__package__) / "finder.onnx"

STRIDE = 4
"""Input cells per output cell. Each has two logits (nose, faceless head), an offset and three angles."""
ANGLE_UNIT = 45

LEAST_FACELESS_SCORE = 0.6
"""Only a little over even odds: the gate can refuse a false face, but nothing finds a missed one."""
NOSE_REACH_MM = 9
"""About the radius of a nose's tip."""

_NEARBY = sorted(product(range(-2, 3), repeat=2), key=lambda step: hypot(*step))[1:]


class Network:
    def __init__(self) -> None:
        self._model = OnnxModel(WEIGHTS.read_bytes())

    def heads(self, frame: Frame, window: Window, least_face_score: float) -> Iterator[Head]:
        """Every peak of the output, faces first and the surest first. One head may give several."""
        output = self._model(features(frame, window))
        across, down = window.pitch_px(frame)
        for shows_face, plane, least in (
            (True, output[0], least_face_score),
            (False, output[1], LEAST_FACELESS_SCORE),
        ):
            for row, column, score in _peaks(plane, least):
                right, below, *angles = output[2:, row, column].tolist()
                u = window.left + (column + right) * STRIDE * across
                v = window.top + (row + below) * STRIDE * down
                if nose_mm := _surface_point(frame, u, v, window.distance_mm):
                    yield Head(_pose(nose_mm, angles), score) if shows_face else Head(HeadPose(nose_mm), 0.0)


def _pose(nose_mm: tuple[float, float, float], angles: list[float]) -> HeadPose:
    """The network's angles are relative to the line of sight."""
    T_camera_face = np.empty((3, 4))
    T_camera_face[:, :3] = line_of_sight(nose_mm) @ rotation(*(angle * ANGLE_UNIT for angle in angles))
    T_camera_face[:, 3] = nose_mm
    return HeadPose.from_transform(T_camera_face)


def _peaks(logits: Floats, least_score: float) -> list[tuple[int, int, float]]:
    """Rows, columns and scores, highest first. Each is the highest within two cells."""
    (cells,) = (logits.ravel() > log(least_score / (1 - least_score))).nonzero()
    above = sorted(zip(logits.take(cells).tolist(), cells.tolist(), strict=True), key=lambda cell: -cell[0])
    higher: dict[tuple[int, int], float] = {}
    peaks = []
    for logit, cell in above:
        row, column = divmod(cell, logits.shape[1])
        if all(higher.get((row + down, column + across), logit) == logit for down, across in _NEARBY):
            peaks.append((row, column, (1 + tanh(logit / 2)) / 2))
        higher[row, column] = logit
    return peaks


def _surface_point(frame: Frame, u: float, v: float, distance_mm: float) -> tuple[float, float, float] | None:
    """The point at a pixel, from the nearer readings around it: in profile, half of them are background."""
    camera = frame.intrinsics
    for reach_mm in (NOSE_REACH_MM, 3 * NOSE_REACH_MM):  # Cameras often leave a hole at the very tip.
        reach = max(round(reach_mm * camera.fx / distance_mm), 1)
        rows, columns = (slice(max(round(at) - reach, 0), max(round(at) + reach + 1, 0)) for at in (v, u))
        around = frame.depth_mm[rows, columns]
        readings = np.sort(around[np.abs(around - float(distance_mm)) < 0.4 * distance_mm])
        if len(readings) > 2:
            z = float(readings[len(readings) // 4])
            return (u - camera.cx) * z / camera.fx, (v - camera.cy) * z / camera.fy, z
    return None
