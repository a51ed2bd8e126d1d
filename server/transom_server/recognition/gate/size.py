"""Enlarges a small head, such as a child's, so that every expert meets a face of about a grown one's size.

Two measures make up for each other. ICP with a free scale takes a child's flat face for a large one. A small
network, trained on simulation, does not, but it takes a broad head for a large one.
"""

from math import exp, hypot

import numpy as np

from transom_protocol.arrays import Floats
from transom_server.recognition.gate.generic_face import generic_face
from transom_server.recognition.gate.icp import align, moved
from transom_server.recognition.gate.perceptron import perceptron
from transom_server.recognition.kernel import kernel

SMALL_HEAD = 0.95
"""Relative to a grown one. A smaller head is enlarged to this."""
SMALLEST_HEAD = 0.66
"""A three-year-old's."""
SIZING_STEPS = 8
CELL_MM, DEPTH_MM = 10, 120
ROWS, COLUMNS = 24, 10
LEAST_ROWS = 14
"""Anything less tall was cut down to the face, and would pass for a small head."""


def enlarged(T_face_camera: Floats, points_mm: Floats, on_face_mm: Floats) -> Floats:
    """The finder's transform, scaled if either measure finds the head small."""
    features = size_features(points_mm, T_face_camera)
    rows_seen = np.count_nonzero(features[: ROWS * COLUMNS].reshape(ROWS, COLUMNS).any(axis=1))
    size = exp(perceptron("size").response(features)) if rows_seen >= LEAST_ROWS else 1.0
    fit = align(on_face_mm, generic_face().surface, _scaled(T_face_camera, 1 / size), SIZING_STEPS, True)
    size = min(size, 1 / hypot(*fit.T_target_source[0, :3].tolist()))
    return _scaled(T_face_camera, max(SMALL_HEAD / max(size, SMALLEST_HEAD), 1.0))


def _scaled(T_face_camera: Floats, factor: float) -> Floats:
    """About the nose."""
    scaled = T_face_camera.copy()
    scaled[:3] *= factor
    return scaled


def size_features(points_mm: Floats, T_face_camera: Floats) -> Floats:
    """The head from the front as the finder placed it, left folded onto right: how far each cell stands out,
    whether it is seen, and from which side."""
    return _features(moved(T_face_camera, points_mm).ravel(), T_face_camera)


@kernel
def _features(flat_mm: Floats, T_face_camera: Floats) -> Floats:
    f, count = np.float32, len(flat_mm) // 3
    places, heights = np.empty(count, np.int32), np.empty(count, f)
    for i in range(count):  # Kept apart from the cells, this vectorises.
        row = np.floor(flat_mm[3 * i + 1] / f(CELL_MM) + f(ROWS / 2))
        column, height = np.floor(abs(flat_mm[3 * i]) / f(CELL_MM)), f(1) - flat_mm[3 * i + 2] / f(DEPTH_MM)
        inside = (row >= 0) & (row < f(ROWS)) & (column < f(COLUMNS)) & (height > 0) & (height < f(1.2))
        places[i] = np.int32(row * f(COLUMNS) + column if inside else f(0))
        heights[i] = f(2) * height if inside else f(0)
    features = np.zeros(2 * ROWS * COLUMNS + 3, f)
    for i in range(count):
        features[np.uint32(places[i])] = max(features[np.uint32(places[i])], heights[i])
    for cell in range(ROWS * COLUMNS):
        features[ROWS * COLUMNS + cell] = 0.5 * (features[cell] > 0)
    x, y, z = T_face_camera[0, 3], T_face_camera[1, 3], T_face_camera[2, 3]
    distance_mm = hypot(hypot(x, y), z)
    features[-3], features[-2], features[-1] = abs(x) / distance_mm, y / distance_mm, z / distance_mm
    return features
