"""The gate: aligns a crop to the generic face, or says why it is not a usable one."""

from math import dist

import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_protocol.crop import Crop
from transom_protocol.pose import transformed
from transom_server.gate import chart
from transom_server.gate.clusters import solid_points
from transom_server.gate.cover import above_cover, is_covered
from transom_server.gate.face import Face, Reason, Refusal
from transom_server.gate.flatness import is_sheet
from transom_server.gate.generic_face import generic_face
from transom_server.gate.icp import LAST_TOLERANCE_MM, Alignment, align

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
SMALL_FACE = 0.95
"""Relative to the generic face. A smaller one, as a child's is, is enlarged to this."""
SMALLEST_FACE = 0.68
"""A three-year-old's, with room for error."""
SIZING_STEPS = 8

_BLOCK = 4


def admit(crop: Crop) -> Face | Refusal:
    points_mm = solid_points(crop)
    T_face_camera = first_fit(crop, points_mm)
    if isinstance(T_face_camera, Refusal):
        return T_face_camera

    surface, aligned_mm = generic_face().surface, transformed(T_face_camera, points_mm)
    if covered := is_covered(aligned_mm):
        surface = surface._replace(trust=surface.trust * above_cover(surface.points_mm))
        T_face_camera = align(_thinned(points_mm, SAMPLE_POINTS), surface, T_face_camera).T_target_source
        aligned_mm = transformed(T_face_camera, points_mm)
        aligned_mm = aligned_mm[above_cover(aligned_mm)]

    fit = align(_thinned(points_mm, SAMPLE_POINTS), surface, T_face_camera, steps=0)
    inliers = (fit.closest >= 0) & (np.abs(fit.distance_mm) < LAST_TOLERANCE_MM)
    residual_mm, coverage = _rms(fit.distance_mm[inliers]), _coverage(fit.closest[inliers])
    x, y, z = transformed(np.linalg.inv(T_face_camera), _nose_tip(aligned_mm)).tolist()
    slid = dist((x, y, z), crop.pose.nose_mm) > MOST_NOSE_SHIFT_MM
    if covered and (residual_mm > MOST_COVERED_RESIDUAL_MM or slid):
        return Refusal(Reason.OBSCURED, residual_mm, coverage)
    if residual_mm > MOST_RESIDUAL_MM or slid or _lacks_nose(fit):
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

    surface = generic_face().surface
    start = align(sample, surface, np.linalg.inv(crop.pose.T_camera_face), steps=0)
    on_face = start.closest >= 0
    if np.count_nonzero(on_face) * len(points_mm) <= LEAST_POINTS * len(sample):
        return Refusal(Reason.OBSCURED)
    if (initial_mm := _rms(start.distance_mm[on_face])) > MOST_INITIAL_RESIDUAL_MM:
        return Refusal(Reason.NOT_A_FACE, initial_mm)

    few = _thinned(sample[on_face], ICP_POINTS)
    rigid = align(few, surface, start.T_target_source).T_target_source
    resized = align(few, surface, rigid, steps=SIZING_STEPS, resize=True).T_target_source
    size = 1 / np.linalg.norm(resized[0, :3])
    if size >= SMALL_FACE:
        return rigid
    resized[:3] *= SMALL_FACE * size / max(size, SMALLEST_FACE)
    return align(few, surface, resized).T_target_source


def _thinned(points_mm: Floats, about: int) -> Floats:
    return np.ascontiguousarray(points_mm[:: max(round(len(points_mm) / about), 1)])


def _rms(distances_mm: Floats) -> float:
    return float(np.sqrt(distances_mm @ distances_mm / max(len(distances_mm), 1)))


def _coverage(cells: Indices) -> float:
    """The share of the generic face in blocks that hold a point. Single cells would measure resolution."""
    blocks = (chart.CELLS // _BLOCK, _BLOCK) * 2
    trust = generic_face().surface.trust.reshape(blocks)
    seen = np.zeros(chart.CELLS**2, bool)
    seen[cells] = True
    return float((trust * seen.reshape(blocks).any(axis=(1, 3), keepdims=True)).sum() / trust.sum())


def _lacks_nose(fit: Alignment) -> bool:
    by_nose = (fit.closest >= 0) & (generic_face().surface.points_mm[:, 2] < 9)[fit.closest]
    return bool(by_nose.any() and fit.distance_mm[by_nose].mean() < FLATTEST_NOSE_MM)


def _nose_tip(aligned_mm: Floats) -> Floats:
    """The mean of the foremost points near the generic nose; that nose itself if there are none."""
    near = aligned_mm[np.einsum("ij,ij->i", aligned_mm, aligned_mm) < 20**2]
    if not len(near):
        return np.zeros(3, np.float32)
    weights = np.exp(-(near[:, 2] + (near[:, 0] ** 2 + near[:, 1] ** 2) / 25) / 2)
    tip: Floats = weights @ near / weights.sum()
    return tip
