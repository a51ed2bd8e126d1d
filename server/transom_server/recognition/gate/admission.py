"""The gate: aligns a crop to the generic face, or says why it is not a usable one."""

from math import dist, exp, sqrt

import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_protocol.crop import Crop
from transom_server.recognition.gate import chart
from transom_server.recognition.gate.clusters import solid_points
from transom_server.recognition.gate.cover import above_cover, is_covered, surface_above_cover
from transom_server.recognition.gate.face import Face, Reason, Refusal
from transom_server.recognition.gate.first_fit import first_fit, sampled
from transom_server.recognition.gate.generic_face import generic_face
from transom_server.recognition.gate.icp import LAST_TOLERANCE_MM, align, moved
from transom_server.recognition.kernel import kernel

NEAREST_MM = 350
FURTHEST_MM = 1600
"""The working range, 0.4 to 1.5 m, with room for someone who stands at either end."""

MOST_RESIDUAL_MM = 5.8
"""Faces leave 2 to 5 mm. Points strewn evenly within ICP's tolerance would leave 6.4."""
MOST_COVERED_RESIDUAL_MM = 4.5
"""Eyes and brows do not move as a mouth does, and with no nose to check, they alone must tell a ball."""
LEAST_COVERAGE = 0.25
"""A profile shows about a third."""
MOST_NOSE_SHIFT_MM = 35
"""From the finder's nose, which is good to about 10 mm. ICP that goes further has slid off it."""
FLATTEST_NOSE_MM = -11
"""Relative to the generic nose, which stands about 20 mm out of a ball or a bent sheet."""
FINE_SPACING_MM = 1.6
"""Points closer than this add nothing: no commodity sensor resolves such detail."""

_ROW, _COLUMN = np.indices((chart.CELLS, chart.CELLS)).reshape(2, -1) // 4
_BLOCK_OF = (_ROW * chart.CELLS + _COLUMN).astype(np.uint16)


def admit(crop: Crop) -> Face | Refusal:
    distance_mm = crop.pose.nose_mm[2]
    if not NEAREST_MM <= distance_mm <= FURTHEST_MM:
        return Refusal(Reason.TOO_CLOSE if distance_mm < NEAREST_MM else Reason.TOO_FAR)
    points_mm = solid_points(crop)
    if isinstance(T_face_camera := first_fit(crop, points_mm, sample := sampled(points_mm)), Refusal):
        return T_face_camera

    face, aligned_mm = generic_face().surface, moved(T_face_camera, points_mm)
    if covered := is_covered(aligned_mm):
        fit = align(sample, surface_above_cover(), T_face_camera)
        T_face_camera, aligned_mm = fit.T_target_source, moved(fit.T_target_source, points_mm)
        aligned_mm = aligned_mm[above_cover(aligned_mm)]
    else:
        fit = align(sample, face, T_face_camera, steps=0)
    residual_mm, coverage, nose_height_mm = _measure(fit.closest, fit.distance_mm, face.points_mm, face.trust)
    x, y, z, _ = np.linalg.inv(T_face_camera).dot(_nose_tip(aligned_mm)).tolist()

    slid = dist((x, y, z), crop.pose.nose_mm) > MOST_NOSE_SHIFT_MM
    if covered and (residual_mm > MOST_COVERED_RESIDUAL_MM or slid):
        return Refusal(Reason.OBSCURED, residual_mm, coverage)
    if residual_mm > MOST_RESIDUAL_MM or slid or nose_height_mm < FLATTEST_NOSE_MM:
        return Refusal(Reason.NOT_A_FACE, residual_mm, coverage)
    if coverage < LEAST_COVERAGE:
        return Refusal(Reason.OBSCURED, residual_mm, coverage)

    sharpness = min(FINE_SPACING_MM * crop.intrinsics.fx / distance_mm, 1)
    quality = coverage * sharpness**0.5 * (1 - (residual_mm / MOST_RESIDUAL_MM) ** 2 / 2)
    return Face(crop, aligned_mm, T_face_camera, (x, y, z), residual_mm, coverage, quality, covered)


@kernel
def _measure(
    closest: Indices, distance_mm: Floats, generic_mm: Floats, trust: Floats
) -> tuple[float, float, float]:
    """The inliers' RMS distance, their coverage, and how far the nose stands out of the generic one.

    Coverage is the share of the face in blocks that hold a point. Single cells would measure resolution.
    """
    seen = np.zeros(len(trust), np.float32)
    inliers, squares, by_nose, nose_mm = 0, 0.0, 0, 0.0
    for i in range(len(closest)):
        cell, distance = closest[i], distance_mm[i]
        if cell >= 0 and abs(distance) < LAST_TOLERANCE_MM:
            inliers, squares, seen[_BLOCK_OF[cell]] = inliers + 1, squares + distance * distance, 1
        if cell >= 0 and generic_mm[cell, 2] < 9:
            by_nose, nose_mm = by_nose + 1, nose_mm + distance
    covered = whole = 0.0
    for cell in range(len(trust)):
        covered, whole = covered + trust[cell] * seen[_BLOCK_OF[cell]], whole + trust[cell]
    return sqrt(squares / max(inliers, 1)), covered / whole, nose_mm / max(by_nose, 1)


@kernel
def _nose_tip(aligned_mm: Floats) -> tuple[float, float, float, float]:
    """The mean of the foremost points near the generic nose, or that nose itself. Homogeneous."""
    across, down, away, total = 0.0, 0.0, 0.0, 1e-30
    for i in range(len(aligned_mm)):
        x, y, z = aligned_mm[i, 0], aligned_mm[i, 1], aligned_mm[i, 2]
        if x * x + y * y + z * z < 20**2:
            weight = exp(-(z + (x * x + y * y) / 25) / 2)
            across, down, away = across + weight * x, down + weight * y, away + weight * z
            total += weight
    return across / total, down / total, away / total, 1.0
