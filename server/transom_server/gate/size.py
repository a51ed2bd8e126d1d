"""Enlarges a small head, such as a child's, so that every expert meets a face of about a grown one's size.

Two measures make up for each other. ICP with a free scale takes a child's flat face for a large one. A small
network, trained on simulation, does not, but it takes a broad head for a large one.
"""

from math import exp, hypot

import numpy as np

from transom_protocol.arrays import Floats
from transom_server.gate.generic_face import generic_face
from transom_server.gate.icp import align, moved
from transom_server.gate.perceptron import perceptron
from transom_server.kernel import kernel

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
    size = exp(perceptron("size")(features)) if rows_seen >= LEAST_ROWS else 1
    start = _scaled(T_face_camera, 1 / size)
    fitted = align(on_face_mm, generic_face().surface, start, steps=SIZING_STEPS, resize=True).T_target_source
    size = min(size, 1 / hypot(*fitted[0, :3]))
    return _scaled(T_face_camera, max(SMALL_HEAD / max(size, SMALLEST_HEAD), 1))


def _scaled(T_face_camera: Floats, factor: float) -> Floats:
    """About the nose."""
    scaled = T_face_camera.copy()
    scaled[:3] *= factor
    return scaled


@kernel
def size_features(points_mm: Floats, T_face_camera: Floats) -> Floats:
    """The head from the front as the finder placed it, left folded onto right: how far each cell stands out,
    whether it is seen, and from which side."""
    placed_mm, cells = moved(T_face_camera, points_mm), ROWS * COLUMNS
    features = np.zeros(2 * cells + 3, np.float32)
    for i in range(len(placed_mm)):
        row, column = placed_mm[i, 1] / CELL_MM + ROWS / 2, abs(placed_mm[i, 0]) / CELL_MM
        height = 1 - placed_mm[i, 2] / DEPTH_MM
        if 0 <= row < ROWS and column < COLUMNS and 0 < height < 1.2:
            cell = int(row) * COLUMNS + int(column)
            features[cell], features[cells + cell] = max(features[cell], 2 * height), 0.5
    x, y, z = T_face_camera[0, 3], T_face_camera[1, 3], T_face_camera[2, 3]
    distance_mm = hypot(hypot(x, y), z)
    features[-3], features[-2], features[-1] = abs(x) / distance_mm, y / distance_mm, z / distance_mm
    return features
