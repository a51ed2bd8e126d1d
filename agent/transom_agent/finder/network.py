"""Runs the finder's network over a window, and reads heads off its output."""

from collections.abc import Iterator
from importlib.resources import files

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


class Network:
    def __init__(self) -> None:
        self._model = OnnxModel(WEIGHTS.read_bytes())

    def heads(self, frame: Frame, window: Window, least_face_score: float) -> Iterator[Head]:
        """Every peak of the output, faces first and the surest first. One head may give several."""
        output = self._model(features(frame, window))
        scores = (1 + np.tanh(output[:2] / 2)) / 2
        across, down = window.pitch_px(frame)
        for shows_face, plane, least in (
            (True, scores[0], least_face_score),
            (False, scores[1], LEAST_FACELESS_SCORE),
        ):
            for row, column, score in _peaks(plane, least):
                right, below, *angles = output[2:, row, column].tolist()
                u = window.left + (column + right) * STRIDE * across
                v = window.top + (row + below) * STRIDE * down
                if nose_mm := _surface_point(frame, u, v, window.distance_mm):
                    T_camera_face = HeadPose(nose_mm).T_camera_face
                    if shows_face:
                        T_camera_face[:3, :3] = line_of_sight(nose_mm) @ rotation(
                            *(a * ANGLE_UNIT for a in angles)
                        )
                    yield Head(HeadPose.from_transform(T_camera_face), score * shows_face)


def _peaks(scores: Floats, least: float) -> list[tuple[int, int, float]]:
    peaks = [
        (row, column, float(scores[row, column]))
        for row, column in np.argwhere(scores > least).tolist()
        if scores[row, column] == scores[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3].max()
    ]
    return sorted(peaks, key=lambda peak: -peak[2])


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
