"""The shape expert: a network, trained only on simulation, reads a person's traits off the aligned face.

Traits are standard normal over the simulated population. For each, a frame gives a measurement and
its precision, so a profile or a distant face counts only for what it shows. A score is the log of
how much likelier the probe is from that look's person than from a stranger.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from importlib.resources import files
from math import floor, log
from typing import NamedTuple

import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_protocol.inference import OnnxModel
from transom_server.experts.interface import Template
from transom_server.gate import chart
from transom_server.gate.face import Face
from transom_server.gate.generic_face import RADII, generic_face
from transom_server.kernel import kernel

WEIGHTS = files(__package__) / "shape.onnx"
REACH_MM = 26.0
"""Points further than this from the generic face are hair, hands or clothes."""

REAL_MARGIN = 1.25
"""The variance added to a profile's traits, falling with the fourth power of the turn's sine: a real face
changes more with its pose than a simulated one. Set on real faces."""
SHARED_ERROR = 0.26
"""The share of a frame's error that the other frames of its sitting repeat. It makes evidence saturate."""
PREFERENCE = 1.25
"""A frame's weight is this power of its precision. 1 is best for independent errors; where they are shared,
it lets many poor frames drown a good one."""
MOST_ALIKE = 5
"""Frames of about the same precision weigh no more than this many together."""
KINSHIP = 0.47
"""The correlation between the traits of a person and of their kin: a brother or a sister, or someone who
shares their age, their ancestry and their camera."""
CHILD_KINSHIP = 0.7
CHILD_ENLARGEMENT = (0.05, 0.1)
"""Children's faces have yet to grow apart. Over this range of the gate's enlargement, as a logarithm, the
kinship rises from an adult's to a child's."""
SITE_SHARE = 0.5
"""The share of the traits' variance that everyone at one site may have in common, in the same ways."""
SITE_PRIOR_LOOKS = 30
"""With this many enrolled, their own spread counts for as much as that expectation."""


class ShapeExpert:
    """A template's rows are sums over frames: of weight × measurement, of weight, of the weighted error's
    variance and standard deviation, and of weight × the logarithm of the gate's enlargement."""

    name = "shape"

    @cached_property
    def version(self) -> str:
        weighting = str((REAL_MARGIN, PREFERENCE)).encode()
        return sha256(WEIGHTS.read_bytes() + RADII.read_bytes() + weighting).hexdigest()[:12]

    @cached_property
    def _model(self) -> OnnxModel:
        return OnnxModel(WEIGHTS.read_bytes())

    def describe(self, face: Face) -> Template:
        expected, log_precision = self._model(network_input(face))
        noise = np.exp(-log_precision)
        measured = expected * (1 + noise)
        noise += REAL_MARGIN * (1 - face.towards_camera[2] ** 2) ** 2
        weight = noise**-PREFERENCE
        enlargement = weight * log(face.enlargement)
        return np.stack([weight * measured, weight, weight**2 * noise, weight * np.sqrt(noise), enlargement])

    def pool(self, templates: Sequence[Template]) -> Template:
        pooled: Template = np.sum(templates, axis=0)
        return pooled

    def fit(self, looks: Sequence[Template]) -> "ShapeMatcher":
        stacked = np.stack(looks, axis=1)
        value, variance = _measurement(stacked)
        enrolled = Belief(value / (1 + variance), variance / (1 + variance))
        return ShapeMatcher(enrolled, _kin(enrolled, stacked[4] / stacked[1]), _public(enrolled))

    def sameness(self, one: Template, other: Template) -> float:
        """The log-likelihood ratio that two templates show one person."""
        return float(self.fit([one]).scores(other)[0])

    def sameness_and_best(self, one: Template, other: Template) -> tuple[float, float]:
        """Also what `other`, as precise as it is, would score if it measured just what `one` does."""
        matcher, agreeing = self.fit([one]), other.copy()
        agreeing[0] = other[1] * one[0] / one[1]
        return float(matcher.scores(other)[0]), float(matcher.scores(agreeing)[0])


class RunningPool:
    """Pools any number of frames in bounded space, by octave of precision.

    So a long wait at the edge of the range cannot outweigh the first good look from close by.
    """

    def __init__(self) -> None:
        self._sums: dict[int, Template] = {}
        self._counts = Counter[int]()

    def add(self, frame: Template) -> bool:
        """Whether frames like this one were still few."""
        octave = floor(-np.log2(_measurement(frame)[1]).mean())
        self._sums[octave] = self._sums.get(octave, 0) + frame
        self._counts[octave] += 1
        return self._counts[octave] <= MOST_ALIKE

    def template(self) -> Template:
        shares = {octave: min(MOST_ALIKE / count, 1) for octave, count in self._counts.items()}
        pooled: Template = np.sum([_scaled(self._sums[octave], share) for octave, share in shares.items()], 0)
        return pooled


class Belief(NamedTuple):
    """About the traits of some people: people × traits."""

    mean: Floats
    variance: Floats


@dataclass(frozen=True, eq=False)
class ShapeMatcher:
    """A stranger is one of the public or, as likely, kin to one of the looks that they are compared with.

    The second makes each look safe by itself. Without it, whoever is the only one of their kind in a
    gallery is far from everyone else there, and so is every stranger of their kind.
    """

    enrolled: Belief
    kin: Belief
    public: Belief

    def scores(self, probe: Template, among: Indices | None = None) -> Floats:
        value, noise = _measurement(probe)
        own, kin = (
            _log_likelihoods(value, noise, *(belief if among is None else (part[among] for part in belief)))
            for belief in (self.enrolled, self.kin)
        )
        public = _log_mean_exp(_log_likelihoods(value, noise, *self.public))
        return own - _log_mean_exp(np.array([public, _log_mean_exp(kin)]))


def _kin(enrolled: Belief, log_enlargement: Floats) -> Belief:
    kinship = np.interp(log_enlargement, CHILD_ENLARGEMENT, (KINSHIP, CHILD_KINSHIP)).astype(np.float32)
    return Belief(kinship * enrolled.mean, 1 - kinship**2 * (1 - enrolled.variance))


def _public(enrolled: Belief) -> Belief:
    """Two rows: anyone at all, and someone of the same kind as those enrolled."""
    people = len(enrolled.mean) + (1 - SITE_SHARE) / SITE_SHARE
    site = enrolled.mean.sum(axis=0) / people
    scatter = ((enrolled.mean - site) ** 2 + enrolled.variance).sum(axis=0)
    spread = (SITE_PRIOR_LOOKS * (1 - SITE_SHARE) + scatter) / (SITE_PRIOR_LOOKS + len(enrolled.mean))
    spread *= 1 + 1 / people  # The site's mean is itself uncertain.
    return Belief(np.stack([np.zeros_like(site), site]), np.stack([np.ones_like(site), spread]))


def network_input(face: Face) -> Floats:
    """Four charts: height above the generic face, points per cell, how squarely the camera saw it, and
    the logarithm of how much the gate enlarged it."""
    generic = generic_face()
    charts = np.empty((4, chart.CELLS, chart.CELLS), np.float32)
    charts[:2] = chart.unwrap(face.points_mm, generic.radius_mm, REACH_MM)
    charts[2].flat = generic.surface.normals @ face.towards_camera
    charts[3] = log(face.enlargement)
    return charts


def _measurement(template: Template) -> tuple[Floats, Floats]:
    """The weighted mean of a template's frames, and its variance when their errors correlate."""
    weighted, weight, variance, deviation, _ = template
    return weighted / weight, ((1 - SHARED_ERROR) * variance + SHARED_ERROR * deviation**2) / weight**2


def _scaled(template: Template, share: float) -> Template:
    """As if each frame had been given that share of its weight."""
    return template * np.array([[share], [share], [share**2], [share], [share]], np.float32)


@kernel
def _log_mean_exp(values: Floats) -> float:
    highest = values.max()
    return float(highest + log(np.exp(values - highest).mean()))


@kernel
def _log_likelihoods(value: Floats, noise: Floats, mean: Floats, variance: Floats) -> Floats:
    """Of one measurement under each row's belief, up to a constant."""
    result = np.empty(len(mean))
    for look in range(len(mean)):
        misfit, spread = np.float32(0), 1.0
        for trait in range(len(value)):
            total = noise[trait] + variance[look, trait]
            misfit += (value[trait] - mean[look, trait]) ** 2 / total
            spread *= total
        result[look] = -(misfit + log(spread)) / 2
    return result
