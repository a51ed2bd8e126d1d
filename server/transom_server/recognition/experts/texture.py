"""The picture expert of `fused`: histograms of oriented gradients on the pose-normalised face.

Gradients keep their sign, and are taken of the logarithm of brightness, so exposure cancels. Blocks
that a turned face hides are left out of the comparison, which scikit-image's HOG cannot do.
"""

from functools import cache

import cv2
import numpy as np

from transom_protocol.arrays import Floats, Mask
from transom_protocol.crop import Channel
from transom_server.recognition.experts.interface import Template
from transom_server.recognition.experts.supporter import Supporter
from transom_server.recognition.experts.traits import frame_template
from transom_server.recognition.gate.face import Face
from transom_server.recognition.pictures.portrait import Portrait, portrait, skin
from transom_server.recognition.pictures.quality import BLACK, blurred
from transom_server.recognition.pictures.registration import registered_picture

BLOCKS = 16
DIRECTIONS = 6
FAINTEST_ENERGY = 0.01
"""Normalising stops here, so that noise on a smooth cheek does not become a pattern."""
SHADING_CELLS = 3
"""Brightness that varies more slowly than this is the light's doing, and is taken out."""


class TextureExpert(Supporter):
    """Each block's histogram is a group of traits."""

    version = "4"

    def __init__(self, channel: Channel) -> None:
        self.channel, self.name = channel, channel.value

    def describe(self, face: Face) -> Template | None:
        picture = registered_picture(face, self.channel)
        if picture is None or not (shown := portrait(face, picture)).quality:
            return None
        histograms, shares = _histograms(shown)
        return frame_template(histograms, shown.quality * shares**2)


def _histograms(shown: Portrait) -> tuple[Floats, Floats]:
    """Of each block on the face, and the share of the block that was seen."""
    inner = np.asarray(cv2.erode(shown.seen.astype(np.float32), np.ones((3, 3), np.uint8)), np.float32)
    brightness = np.log(shown.grey + BLACK)
    detail = blurred(brightness, shown.seen, 0.6) - blurred(brightness, shown.seen, SHADING_CELLS)
    down, across = np.gradient(detail)
    bearing = (np.arctan2(down, across) * np.float32(DIRECTIONS / (2 * np.pi)) + DIRECTIONS).ravel()
    magnitude, lower = (np.hypot(down, across) * inner).ravel(), bearing.astype(np.int32)
    votes, cells = np.zeros((bearing.size, DIRECTIONS), np.float32), np.arange(bearing.size)
    votes[cells, lower % DIRECTIONS] = magnitude * (1 - (bearing - lower))
    votes[cells, (lower + 1) % DIRECTIONS] = magnitude * (bearing - lower)

    sums = _blockwise(cv2.GaussianBlur(votes.reshape(*inner.shape, -1), (0, 0), 1))
    energy = cv2.GaussianBlur(sums.sum(axis=2), (0, 0), 1.6)
    histograms = np.sqrt(sums / (energy[..., None] + FAINTEST_ENERGY))
    return histograms[_face_blocks()], _blockwise(inner)[_face_blocks()]


def _blockwise(image: cv2.typing.MatLike) -> Floats:
    return np.asarray(cv2.resize(image, (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA), np.float32)


@cache
def _face_blocks() -> Mask:
    return _blockwise(skin().astype(np.float32)) > 0.5
