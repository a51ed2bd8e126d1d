"""The gate: aligns a crop to the generic face, or says why it is not a usable one."""

from math import dist, exp, sqrt

import numpy as np

from transom_protocol.arrays import Floats
from transom_protocol.crop import Crop
from transom_server.gate import chart
from transom_server.gate.clusters import solid_points
from transom_server.gate.cover import above_cover, is_covered
from transom_server.gate.face import Face, Reason, Refusal
from transom_server.gate.flatness import is_sheet
from transom_server.gate.generic_face import generic_face
from transom_server.gate.icp import (
    LAST_TOLERANCE_MM,
    TargetSurface,
    align,
    inverted,
    match,
    moved,
)
from transom_server.gate.linear import dot
from transom_server.gate.size import enlarged
from transom_server.kernel import brief_kernel, kernel

NEAREST_MM = 350
FURTHEST_MM = 1600
"""The working range, 0.4 to 1.5 m, with room for someone who stands at either end."""

SAMPLE_POINTS = 2500
ICP_POINTS = 700
"""About one point to a cell of the chart for measuring a fit; a quarter of that moves a pose as well."""
LEAST_POINTS = 150
"""On the face. A Kinect v2 puts about 900 there from the far end of the range."""
MOST_INITIAL_RESIDUAL_MM = 16
"""Where the finder placed it. Further off than this, ICP would only find a false fit."""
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

_BLOCK = 4


def admit(crop: Crop) -> Face | Refusal:
    points_mm = solid_points(crop)
    T_face_camera = first_fit(crop, points_mm)
    if isinstance(T_face_camera, Refusal):
        return T_face_camera

    surface, aligned_mm = generic_face().surface, moved(T_face_camera, points_mm)
    sample = _thinned(points_mm, SAMPLE_POINTS)
    if covered := is_covered(aligned_mm):
        surface = surface._replace(trust=surface.trust * above_cover(surface.points_mm))
        T_face_camera = align(sample, surface, T_face_camera).T_target_source
        aligned_mm = moved(T_face_camera, points_mm)
        aligned_mm = aligned_mm[above_cover(aligned_mm)]

    residual_mm, coverage, nose_height_mm = _measure(sample, surface, T_face_camera, generic_face().surface)
    x, y, z = _nose_tip(aligned_mm, T_face_camera)
    slid = dist((x, y, z), crop.pose.nose_mm) > MOST_NOSE_SHIFT_MM
    if covered and (residual_mm > MOST_COVERED_RESIDUAL_MM or slid):
        return Refusal(Reason.OBSCURED, residual_mm, coverage)
    if residual_mm > MOST_RESIDUAL_MM or slid or nose_height_mm < FLATTEST_NOSE_MM:
        return Refusal(Reason.NOT_A_FACE, residual_mm, coverage)
    if coverage < LEAST_COVERAGE:
        return Refusal(Reason.OBSCURED, residual_mm, coverage)

    sharpness = min(FINE_SPACING_MM * crop.intrinsics.fx / crop.pose.nose_mm[2], 1)
    quality = coverage * sharpness**0.5 * (1 - (residual_mm / MOST_RESIDUAL_MM) ** 2 / 2)
    return Face(crop, aligned_mm, T_face_camera, (x, y, z), residual_mm, coverage, quality, covered)


def first_fit(crop: Crop, points_mm: Floats) -> Floats | Refusal:
    """`T_face_camera` for all of the crop's solid points, unless they are plainly no face."""
    distance_mm = crop.pose.nose_mm[2]
    if not NEAREST_MM <= distance_mm <= FURTHEST_MM:
        return Refusal(Reason.TOO_CLOSE if distance_mm < NEAREST_MM else Reason.TOO_FAR)
    sample = _thinned(points_mm, SAMPLE_POINTS)
    if is_sheet(sample, crop.pose.nose_mm):
        return Refusal(Reason.FLAT)
    if crop.score == 0:
        return Refusal(Reason.TURNED_AWAY)

    surface, T_face_camera = generic_face().surface, inverted(crop.pose.T_camera_face)
    on_face, initial_mm = _on_face(sample, surface, T_face_camera)
    if len(on_face) * len(points_mm) <= LEAST_POINTS * len(sample):
        return Refusal(Reason.OBSCURED)
    few = _thinned(on_face, ICP_POINTS)
    start = enlarged(T_face_camera, points_mm, few)
    # A small child's head fits only once it is enlarged.
    if (
        initial_mm > MOST_INITIAL_RESIDUAL_MM
        and _on_face(sample, surface, start)[1] > MOST_INITIAL_RESIDUAL_MM
    ):
        return Refusal(Reason.NOT_A_FACE, initial_mm)
    return align(few, surface, start).T_target_source


@brief_kernel
def _thinned(points_mm: Floats, about: int) -> Floats:
    step = max(round(len(points_mm) / about), 1)
    thinned = np.empty((-(-len(points_mm) // step), 3), np.float32)
    for i in range(len(thinned)):
        for k in range(3):
            thinned[i, k] = points_mm[i * step, k]
    return thinned


@kernel
def _on_face(points_mm: Floats, surface: TargetSurface, T_face_camera: Floats) -> tuple[Floats, float]:
    """The points that lie by the generic face, and their RMS distance from it."""
    closest, distance_mm = match(moved(T_face_camera, points_mm), surface)
    kept, count, squares = np.empty_like(points_mm), 0, 0.0
    for i in range(len(points_mm)):
        if closest[i] >= 0:
            for k in range(3):
                kept[count, k] = points_mm[i, k]
            count, squares = count + 1, squares + distance_mm[i] ** 2
    return kept[:count], sqrt(squares / max(count, 1))


@kernel
def _measure(
    points_mm: Floats, surface: TargetSurface, T_face_camera: Floats, generic: TargetSurface
) -> tuple[float, float, float]:
    """The inliers' RMS distance, their coverage, and how far the nose stands out of the generic one.

    Coverage is the share of the face in blocks that hold a point. Single cells would measure resolution.
    """
    closest, distance_mm = match(moved(T_face_camera, points_mm), surface)
    seen = np.zeros(chart.CELLS**2, np.bool_)
    inliers, squares, by_nose, nose_mm = 0, 0.0, 0, 0.0
    for i, cell in enumerate(closest):
        if cell >= 0 and abs(distance_mm[i]) < LAST_TOLERANCE_MM:
            inliers, squares, seen[_block_of(cell)] = inliers + 1, squares + distance_mm[i] ** 2, True
        if cell >= 0 and generic.points_mm[cell, 2] < 9:
            by_nose, nose_mm = by_nose + 1, nose_mm + distance_mm[i]
    covered = whole = 0.0
    for cell, trust in enumerate(generic.trust):
        covered, whole = covered + trust * seen[_block_of(cell)], whole + trust
    return sqrt(squares / max(inliers, 1)), covered / whole, nose_mm / max(by_nose, 1)


@kernel
def _block_of(cell: int) -> int:
    return cell // (chart.CELLS * _BLOCK) * chart.CELLS + cell % chart.CELLS // _BLOCK


@kernel
def _nose_tip(aligned_mm: Floats, T_face_camera: Floats) -> tuple[float, float, float]:
    """The mean of the foremost points near the generic nose, or that nose itself, in the camera frame."""
    tip, total = np.zeros(4), 1e-30
    for i in range(len(aligned_mm)):
        x, y, z = aligned_mm[i, 0], aligned_mm[i, 1], aligned_mm[i, 2]
        if x * x + y * y + z * z < 20**2:
            weight = exp(-(z + (x * x + y * y) / 25) / 2)
            tip[0], tip[1], tip[2] = tip[0] + weight * x, tip[1] + weight * y, tip[2] + weight * z
            total += weight
    tip[3], T_camera_face = total, inverted(T_face_camera)
    return (
        dot(T_camera_face[0], tip) / total,
        dot(T_camera_face[1], tip) / total,
        dot(T_camera_face[2], tip) / total,
    )
