"""The region experts of `fused`: the paper's SHOT, made steadier by what the gate already knows.

The face is aligned, so keypoints need not be found again in every frame: they sit on a fixed grid,
and SHOT uses the face's own axes. Each region keeps the few directions of its descriptor that tell
simulated people apart.
"""

from functools import cached_property
from hashlib import sha256
from importlib.resources import files
from io import BytesIO
from typing import NamedTuple

import numpy as np

from transom_protocol.arrays import Floats
from transom_server.recognition.experts.interface import Template
from transom_server.recognition.experts.supporter import Supporter
from transom_server.recognition.experts.traits import frame_template
from transom_server.recognition.features.shot import shot_descriptors
from transom_server.recognition.features.surface import surface_of
from transom_server.recognition.gate import chart
from transom_server.recognition.gate.face import Face
from transom_server.recognition.gate.generic_face import RADII, generic_face
from transom_server.recognition.kernel import kernel

WEIGHTS = files(__package__) / "regions.npz"

SITES = np.ravel_multi_index(np.ix_((12, 21, 30, 39, 52), (11, 21, 31, 42, 52)), (chart.CELLS,) * 2).ravel()
"""Cells of the chart: brow, eyes, nose, upper lip and chin, from cheek to cheek."""
MOST_POINTS = 2200
FACE_RADIUS_MM = 100
LEAST_FACING = 0.3


class RegionModel(NamedTuple):
    """`(descriptor - mean) @ projection` has unit variance between people, and `noise` within one."""

    mean: Floats
    projection: Floats
    noise: Floats


class RegionExperts(Supporter):
    """Each region's discriminants are a group of traits."""

    name = "regions"
    version = sha256(WEIGHTS.read_bytes() + RADII.read_bytes()).hexdigest()[:16]

    @cached_property
    def model(self) -> RegionModel:
        return RegionModel(**np.load(BytesIO(WEIGHTS.read_bytes())))

    def describe(self, face: Face) -> Template:
        descriptors, (mean, projection, noise) = site_descriptors(face), self.model
        traits = ((descriptors - mean)[:, None] @ projection)[:, 0]
        is_seen = descriptors.max(axis=1) > 0
        return frame_template(traits * is_seen[:, None], is_seen / noise.mean(axis=1))


def site_descriptors(face: Face) -> Floats:
    """SHOT's square root at each site, or zeros where the camera did not see it."""
    generic, camera_mm = generic_face().surface, face.T_face_camera[:3, 3]
    is_seen = generic.normals.take(SITES, axis=0).dot(face.towards_camera) > LEAST_FACING
    sites_mm = np.where(is_seen[:, None], generic.points_mm.take(SITES, axis=0), np.nan)  # Nothing is there.
    return np.sqrt(
        shot_descriptors(surface_of(_on_face(face.points_mm), camera_mm), sites_mm, axes=np.eye(3))
    )


@kernel
def _on_face(points_mm: Floats) -> Floats:
    """At most `MOST_POINTS` of them."""
    places, count = np.empty(len(points_mm), np.uint32), 0
    for i in range(len(points_mm)):
        x, y, z = points_mm[i, 0], points_mm[i, 1] + np.float32(10), points_mm[i, 2] - np.float32(35)
        places[count] = i
        count += x * x + y * y + z * z < FACE_RADIUS_MM**2
    chosen = places[: count : count // MOST_POINTS + 1]
    kept = np.empty((len(chosen), 3), np.float32)
    for i, place in enumerate(chosen):
        for k in range(3):
            kept[i, k] = points_mm[place, k]
    return kept
