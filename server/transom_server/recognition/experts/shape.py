"""The shape expert: a network, trained only on simulation, reads a person's traits off the aligned face.

Traits are standard normal over the simulated population. For each, a frame gives a measurement and its
precision, so a profile, a distant face or one behind goggles counts only for what it shows.
"""

from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256
from importlib.resources import files
from math import log

import numpy as np

from transom_protocol.arrays import Floats
from transom_protocol.inference import OnnxModel
from transom_server.recognition.experts.calibration import calibration
from transom_server.recognition.experts.interface import Template
from transom_server.recognition.experts.pair_model import PairMatcher, Pairs
from transom_server.recognition.experts.traits import Measurement, frame_template, pool_frames
from transom_server.recognition.gate import chart
from transom_server.recognition.gate.face import Face
from transom_server.recognition.gate.generic_face import RADII, generic_face

WEIGHTS = files(__package__) / "shape.onnx"
REACH_MM = 26.0
"""Points further than this from the generic face are hair, hands or clothes."""
PROFILE_NOISE = 1.5
"""Added to a profile's traits, falling with the fourth power of the turn's sine: a real face changes more
with its pose than a simulated one. Set on real faces."""


class ShapeExpert:
    name = "shape"
    pool = staticmethod(pool_frames)

    @cached_property
    def version(self) -> str:
        return sha256(WEIGHTS.read_bytes() + RADII.read_bytes() + str(PROFILE_NOISE).encode()).hexdigest()[
            :16
        ]

    @cached_property
    def _network(self) -> OnnxModel:
        return OnnxModel(WEIGHTS.read_bytes())

    def describe(self, face: Face) -> Template:
        expected, log_precision = self._network(network_input(face))
        noise, turn = np.exp(-log_precision), 1 - face.towards_camera[2] ** 2
        return frame_template((expected * (1 + noise))[:, None], 1 / (noise + PROFILE_NOISE * turn**2))

    def pool_surest(self, frames: Sequence[Template], least: int) -> Template:
        """The first `least` of these, and as many more as make them surer.

        Errors repeat, so a long wait far off would only blur a good look from close by.
        """
        pools = np.cumsum(frames, axis=0)[min(least, len(frames)) - 1 :]
        noise = Measurement.of(pools, calibration().shape.repeated, most_frames=len(frames)).noise
        pooled: Template = pools[(1 / (1 + noise)).sum(axis=1).argmax()]
        return pooled

    def fit(self, looks: Sequence[Template]) -> PairMatcher:
        return PairMatcher(calibration().shape, looks)

    def sameness(self, one: Template, other: Template) -> float:
        """The log-likelihood ratio that two templates show one person."""
        return float(self.sameness_of_each([one], [other])[0])

    def sameness_of_each(self, ones: Sequence[Template], others: Sequence[Template]) -> Floats:
        model = calibration().shape
        measured = Measurement.of(np.array([ones, others]), model.repeated)
        return model.evidence(Pairs.of(*map(Measurement, *measured)))


def network_input(face: Face) -> Floats:
    """Four charts: height above the generic face, points per cell, how squarely the camera saw it, and
    the logarithm of how much the gate enlarged it.

    They are mirrored as needed to put the camera on the left, so a mirrored camera matches any other.
    """
    generic, charts = generic_face(), np.empty((4, chart.CELLS, chart.CELLS), np.float32)
    charts[:2] = chart.unwrap(face.points_mm, generic.radius_mm, REACH_MM)
    charts[2].flat = generic.surface.normals @ face.towards_camera.astype(np.float32)
    charts[3] = log(face.enlargement)
    return charts[..., ::-1] if face.towards_camera[0] > 0 else charts
