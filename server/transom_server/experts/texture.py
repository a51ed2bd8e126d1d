"""The colour expert of `fused`: histograms of oriented gradients on the pose-normalised face.

Gradients keep their sign, and are taken of the logarithm of brightness, so exposure cancels. Blocks
that a turned face hides are left out of the comparison, which scikit-image's HOG cannot do.
"""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from transom_protocol.arrays import Floats, Indices, Mask
from transom_protocol.crop import Channel
from transom_server.experts.cohort import cohort_of, relative_evidence, tempered
from transom_server.experts.interface import Template
from transom_server.gate.face import Face
from transom_server.pictures.portrait import Portrait, portrait, skin
from transom_server.pictures.quality import BLACK, blurred
from transom_server.pictures.registration import registered_picture

BLOCKS = 16
DIRECTIONS = 6
FAINTEST_ENERGY = 0.01
"""Normalising stops here, so that noise on a smooth cheek does not become a pattern."""

SHARPNESS = 2.5
"""Nats for each standard deviation of likeness among the cohort."""
REAL_MARGIN = 0.25
"""The share of the most evidence that is withheld, since like shapes cast like shadows. Set on real faces."""
CHANGED = 0.35


class TextureExpert:
    """A template has a row for each block: the best quality that it was seen at, its summed weight, and
    its weighted sum of histograms."""

    version = "1"

    def __init__(self, channel: Channel) -> None:
        self.channel, self.name = channel, channel.value

    def describe(self, face: Face) -> Template | None:
        if (picture := registered_picture(face, self.channel)) is None or not (
            shown := portrait(face, picture)
        ).quality:
            return None
        histograms, shares = _histograms(shown)
        weights = shown.quality * shares**2
        return np.hstack([shown.quality * (shares > 0), weights, weights * histograms], dtype=np.float32)

    def pool(self, templates: Sequence[Template]) -> Template:
        stacked = np.stack(templates)
        return np.hstack([stacked[..., :1].max(axis=0), stacked[..., 1:].sum(axis=0)])

    def fit(self, looks: Sequence[Template]) -> "TextureMatcher":
        return TextureMatcher(looks)


class TextureMatcher:
    def __init__(self, looks: Sequence[Template]) -> None:
        self._looks = looks
        self._cohort = cohort_of(len(looks))
        pooled = np.sum([looks[look] for look in self._cohort], axis=0)
        self._mean = pooled[:, 2:] / (pooled[:, 1:2] + np.float32(1e-6))
        self._cohort_parts = self._parts_of(self._cohort)

    def scores(self, probe: Template, among: Indices | None = None) -> Floats:
        asked = np.arange(len(self._looks)) if among is None else among
        others = np.setdiff1d(asked, self._cohort)
        likeness, quality = self._compare(probe, self._cohort_parts)
        if len(others):
            likeness, quality = np.hstack([(likeness, quality), self._compare(probe, self._parts_of(others))])
        compared = np.concatenate([self._cohort, others])
        order = compared.argsort()
        places = order[np.searchsorted(compared, asked, sorter=order)]
        evidence = relative_evidence(likeness, SHARPNESS) - REAL_MARGIN * np.log(len(likeness))
        return tempered(evidence, quality, CHANGED)[places]

    def _parts_of(self, looks: Indices) -> tuple[Floats, ...]:
        return self._parts(np.stack([self._looks[look] for look in looks]))

    def _parts(self, templates: Floats) -> tuple[Floats, ...]:
        """Of each: its blocks' departures from the mean, their energies and weights, and its quality."""
        weights = np.minimum(templates[..., 1], 1)
        departures = templates[..., 2:] / (templates[..., 1:2] + np.float32(1e-6)) - self._mean
        energies = weights * np.einsum("tbd,tbd->tb", departures, departures)
        weighted = (weights[..., None] * departures).reshape(len(templates), -1)
        return weighted, energies, weights, templates[..., 0].max(axis=1)

    def _compare(self, probe: Template, parts: tuple[Floats, ...]) -> tuple[Floats, Floats]:
        """The correlation over the blocks that both show, and the quality of the poorer."""
        departures, energies, weights, qualities = parts
        departure, energy, weight, quality = (part[0] for part in self._parts(probe[None]))
        correlation = departures @ departure / np.sqrt((energies @ weight) * (weights @ energy) + 1e-6)
        return correlation, np.minimum(qualities, quality)


def _histograms(shown: Portrait) -> tuple[Floats, Floats]:
    """Of each block on the face, and the share of the block that was seen."""
    inner = np.asarray(cv2.erode(shown.seen.astype(np.float32), np.ones((3, 3), np.uint8)), np.float32)
    down, across = np.gradient(blurred(np.log(shown.grey + BLACK), shown.seen, 0.6))
    bearing = (np.arctan2(down, across) * np.float32(DIRECTIONS / (2 * np.pi)) + DIRECTIONS).ravel()
    magnitude, lower = (np.hypot(down, across) * inner).ravel(), bearing.astype(np.int32)
    votes, cells = np.zeros((bearing.size, DIRECTIONS), np.float32), np.arange(bearing.size)
    votes[cells, lower % DIRECTIONS] = magnitude * (1 - (bearing - lower))
    votes[cells, (lower + 1) % DIRECTIONS] = magnitude * (bearing - lower)

    sums = _blockwise(cv2.GaussianBlur(votes.reshape(*inner.shape, -1), (0, 0), 1.5))
    energy = cv2.GaussianBlur(sums.sum(axis=2), (0, 0), 1.6)
    histograms = np.sqrt(sums / (energy[..., None] + FAINTEST_ENERGY))
    return histograms[_face_blocks()], _blockwise(inner)[_face_blocks(), None]


def _blockwise(image: cv2.typing.MatLike) -> Floats:
    return np.asarray(cv2.resize(image, (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA), np.float32)


@cache
def _face_blocks() -> Mask:
    return _blockwise(skin().astype(np.float32)) > 0.5
