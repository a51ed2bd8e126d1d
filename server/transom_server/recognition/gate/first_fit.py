"""The gate's first half: from the finder's pose to a fit of the whole face, unless it is plainly none."""

from math import sqrt

import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_protocol.crop import Crop
from transom_server.recognition.gate.face import Reason, Refusal
from transom_server.recognition.gate.flatness import is_sheet
from transom_server.recognition.gate.generic_face import generic_face
from transom_server.recognition.gate.icp import align
from transom_server.recognition.gate.size import enlarged

SAMPLE_POINTS = 2500
ICP_POINTS = 700
"""About one point to a cell of the chart for measuring a fit; a quarter of that moves a pose as well."""
LEAST_POINTS = 150
"""On the face. A Kinect v2 puts about 900 there from the far end of the range."""
MOST_INITIAL_RESIDUAL_MM = 16
"""Where the finder placed it. Further off than this, ICP would only find a false fit."""


def first_fit(crop: Crop, points_mm: Floats, sample: Floats) -> Floats | Refusal:
    """`T_face_camera`, from the crop's solid points and their `sampled` few."""
    if is_sheet(sample, crop.pose.nose_mm):
        return Refusal(Reason.FLAT)
    if not crop.score:
        return Refusal(Reason.TURNED_AWAY)

    T_face_camera = np.linalg.inv(crop.pose.T_camera_face)
    on_face, initial_mm = _on_face(sample, T_face_camera)
    if len(on_face) * len(points_mm) <= LEAST_POINTS * sample.shape[1]:
        return Refusal(Reason.OBSCURED)
    few = sample.take(on_face[_down_to(ICP_POINTS, len(on_face))], axis=1)
    start = enlarged(T_face_camera, points_mm, few)
    # A small child's head fits only once it is enlarged.
    if initial_mm > MOST_INITIAL_RESIDUAL_MM and _on_face(sample, start)[1] > MOST_INITIAL_RESIDUAL_MM:
        return Refusal(Reason.NOT_A_FACE, initial_mm)
    return align(few, generic_face().surface, start).T_target_source


def sampled(points_mm: Floats) -> Floats:
    """Some of N × 3 points, with a row for each axis."""
    return points_mm[_down_to(SAMPLE_POINTS, len(points_mm))].T.copy()


def _down_to(about: int, count: int) -> slice:
    return slice(0, count, max(round(count / about), 1))


def _on_face(sample: Floats, T_face_camera: Floats) -> tuple[Indices, float]:
    """Which points lie by the generic face, and their RMS distance from it."""
    *_, closest, distance_mm = align(sample, generic_face().surface, T_face_camera, steps=0)
    (on_face,) = (closest >= 0).nonzero()
    return on_face, sqrt(distance_mm.dot(distance_mm) / max(len(on_face), 1))
