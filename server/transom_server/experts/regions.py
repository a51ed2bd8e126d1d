"""The region experts of `fused`: the paper's SHOT, made steadier by what the gate already knows.

The face is aligned, so keypoints need not be found again in every frame: they sit on a fixed grid,
and SHOT uses the face's own axes. Each region keeps the few directions of its descriptor that tell
simulated people apart, and gives a bounded vote, so that only agreement between regions counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from importlib.resources import files
from io import BytesIO
from typing import NamedTuple

import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_server.experts.interface import Template
from transom_server.features.shot import shot_descriptors
from transom_server.features.surface import surface_of
from transom_server.gate import chart
from transom_server.gate.face import Face
from transom_server.gate.generic_face import RADII, generic_face

WEIGHTS = files(__package__) / "regions.npz"

SITES = np.ravel_multi_index(np.ix_((12, 21, 30, 39, 52), (11, 21, 31, 42, 52)), (chart.CELLS,) * 2).ravel()
"""Cells of the chart: brow, eyes, nose, upper lip and chin, from cheek to cheek."""
MOST_POINTS = 2200
FACE_RADIUS_MM = 100
LEAST_FACING = 0.3
SHARED_ERROR = 0.5
"""The share of a frame's error that the other frames of its sitting repeat."""
LOUDEST_VOTE = 2.0
REAL_WEIGHT = 0.07
"""Regions overlap, and the shape expert has seen most of what they see. Set on real faces."""


class RegionModel(NamedTuple):
    """`(descriptor - mean) @ projection` has unit variance between people, and `noise` within one."""

    mean: Floats
    projection: Floats
    noise: Floats


class RegionExperts:
    """A template has a row for each region: how many frames saw it, then the sum of their features."""

    name = "regions"

    @cached_property
    def version(self) -> str:
        return sha256(WEIGHTS.read_bytes() + RADII.read_bytes()).hexdigest()[:12]

    @cached_property
    def model(self) -> RegionModel:
        return RegionModel(**np.load(BytesIO(WEIGHTS.read_bytes())))

    def describe(self, face: Face) -> Template:
        return region_template(site_descriptors(face), self.model)

    def pool(self, templates: Sequence[Template]) -> Template:
        pooled: Template = np.sum(templates, axis=0)
        return pooled

    def fit(self, looks: Sequence[Template]) -> "RegionMatcher":
        return RegionMatcher(self.model, looks)


@dataclass(frozen=True, eq=False)
class RegionMatcher:
    model: RegionModel
    looks: Sequence[Template]

    def scores(self, probe: Template, among: Indices | None = None) -> Floats:
        """Only differences between looks count, since a sensor or a population makes all faces agree."""
        looks = np.array(self.looks if among is None else [self.looks[look] for look in among])
        (value, noise), (enrolled, enrolled_noise) = self._measurement(probe), self._measurement(looks)
        spread = noise + enrolled_noise / (1 + enrolled_noise)
        misfit = (value - enrolled / (1 + enrolled_noise)) ** 2 / spread - value**2 / (1 + noise)
        votes = -(misfit + np.log(spread / (1 + noise))).sum(axis=2) / 2
        both_saw = (probe[:, 0] > 0) & (looks[..., 0] > 0)
        agreement = (votes.clip(-LOUDEST_VOTE, LOUDEST_VOTE) * both_saw).sum(axis=1)
        evidence: Floats = REAL_WEIGHT * agreement
        return evidence

    def _measurement(self, template: Floats) -> tuple[Floats, Floats]:
        frames = np.maximum(template[..., :1], 1)
        return template[..., 1:] / frames, self.model.noise * (SHARED_ERROR + (1 - SHARED_ERROR) / frames)


def site_descriptors(face: Face) -> Floats:
    """SHOT's square root at each site, or zeros where the camera did not see it."""
    generic = generic_face().surface
    x, y, z = face.points_mm.T
    points_mm = face.points_mm.compress(x * x + (y + 10) ** 2 + (z - 35) ** 2 < FACE_RADIUS_MM**2, axis=0)
    surface = surface_of(points_mm[:: len(points_mm) // MOST_POINTS + 1], face.T_face_camera[:3, 3])
    facing = generic.normals[SITES] @ face.towards_camera > LEAST_FACING
    descriptors: Floats = (
        np.sqrt(shot_descriptors(surface, generic.points_mm[SITES], axes=np.eye(3))) * facing[:, None]
    )
    return descriptors


def region_template(descriptors: Floats, model: RegionModel) -> Template:
    seen = descriptors.any(axis=1, keepdims=True)
    features = ((descriptors - model.mean)[:, None] @ model.projection)[:, 0]
    return np.hstack([seen, features * seen], dtype=np.float32)
