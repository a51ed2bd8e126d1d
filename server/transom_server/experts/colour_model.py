"""The learned colour expert: Davis King's ResNet for dlib, on the face turned to the front."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_protocol.crop import Channel
from transom_server.experts.cohort import cohort_of, tempered
from transom_server.experts.interface import Template
from transom_server.gate.face import Face
from transom_server.pictures.chip import frontal_chip
from transom_server.pictures.portrait import portrait
from transom_server.pictures.registration import registered_picture

if TYPE_CHECKING:
    from transom_server.pictures.network import FaceNetwork

STRANGERS_APART = 0.72
SPREAD = 0.068
"""The distance between two people's frames, and its standard deviation. Set on real faces."""
SEPARATION = 2.75
"""How many spreads nearer one person's frames are."""
LEAST_COHORT = 8
MOST_EVIDENCE = 8.0
CHANGED = 0.1


class ColourModel:
    """A template is one row: the best quality, the summed weight, then weighted sums of the embedding's
    squared length and of the embedding."""

    version = "2"

    def __init__(self, channel: Channel, network: "FaceNetwork") -> None:
        self.channel, self.name, self._network = channel, f"{channel}-model", network

    def describe(self, face: Face) -> Template | None:
        if face.covered:  # The network knows only bare faces, and finds masked ones alike.
            return None
        if (picture := registered_picture(face, self.channel)) is None or not (
            quality := portrait(face, picture).quality
        ):
            return None
        return model_template(face, quality, self._network.embed(frontal_chip(face, picture)))

    def pool(self, templates: Sequence[Template]) -> Template:
        stacked = np.vstack(templates)
        return np.hstack([stacked[:, :1].max(axis=0), stacked[:, 1:].sum(axis=0)])[None]

    def fit(self, looks: Sequence[Template]) -> "ModelMatcher":
        return ModelMatcher(np.vstack(looks))


def model_template(face: Face, quality: float, embedding: Floats) -> Template:
    weight = quality * max(-face.towards_camera[2], 0.1) ** 6  # Half at 27° from the front.
    return np.hstack(
        [quality, weight, weight * (embedding @ embedding), weight * embedding], dtype=np.float32
    )[None]


class ModelMatcher:
    def __init__(self, looks: Floats) -> None:
        self._looks = looks
        self._cohort = looks[cohort_of(len(looks))]

    def scores(self, probe: Template, among: Indices | None = None) -> Floats:
        looks = self._looks if among is None else self._looks[among]
        apart = STRANGERS_APART
        if len(self._cohort) >= LEAST_COHORT:  # A face, or a gallery, that is close to everyone proves less.
            apart = min(apart, float(np.median(_distances(probe[0], self._cohort))))
        evidence = SEPARATION * ((apart - _distances(probe[0], looks)) / SPREAD - SEPARATION / 2)
        return tempered(np.minimum(evidence, MOST_EVIDENCE), np.minimum(looks[:, 0], probe[0, 0]), CHANGED)


def _distances(probe: Floats, looks: Floats) -> Floats:
    """RMS over pairs of frames. Between mean embeddings, strangers would come closer with every frame."""
    one, others = probe[2:] / probe[1], looks[:, 2:] / looks[:, 1:2]
    distances: Floats = np.sqrt(np.maximum(one[0] + others[:, 0] - 2 * others[:, 1:] @ one[1:], 0))
    return distances
