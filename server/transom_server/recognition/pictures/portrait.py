"""The pose-normalised picture: a face's colour, sampled through its 3D alignment onto the gate's chart."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from transom_protocol.arrays import Floats, Mask
from transom_protocol.pose import transformed
from transom_server.recognition.gate import chart
from transom_server.recognition.gate.cover import above_cover
from transom_server.recognition.gate.face import Face
from transom_server.recognition.gate.generic_face import generic_face
from transom_server.recognition.pictures.quality import picture_quality
from transom_server.recognition.pictures.registration import Picture

CELL_MM = 3.0
HAIRLINE_MM = -72
LEAST_FACING = 0.2
REACH_MM = 22
"""Where the depth is further than this from the generic face, the picture shows something else: the nose
in front of a cheek, a hand, or the room."""


@dataclass(frozen=True, eq=False)
class Portrait:
    grey: Floats
    seen: Mask
    quality: float


def portrait(face: Face, picture: Picture) -> Portrait:
    generic = generic_face().surface
    cells_mm = transformed(np.linalg.inv(face.T_face_camera), generic.points_mm).reshape(
        chart.CELLS, chart.CELLS, 3
    )
    cells_px = face.crop.intrinsics.project(cells_mm).astype(np.float32)
    facing = (generic.normals @ face.towards_camera).reshape(skin().shape) > LEAST_FACING
    # A sample at the very outline would blend in the room. A pinhole in the depth has no outline.
    solid = cv2.morphologyEx((face.crop.depth_mm > 0).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3)))
    inner_mm = face.crop.depth_mm * cv2.erode(solid, np.ones((3, 3)))
    unhidden = np.abs(_sampled(inner_mm, cells_px, cv2.INTER_NEAREST) - cells_mm[..., 2]) < REACH_MM

    pixel_mm = picture.pixel_mm(face)
    smoothing_px = np.clip((CELL_MM / pixel_mm - 1) / 2, 0.01, 5)
    source = cv2.GaussianBlur(cv2.cvtColor(picture.pixels, cv2.COLOR_RGB2GRAY), (0, 0), smoothing_px)
    located = picture.locate(cells_px)
    in_picture = _sampled(np.ones_like(source), located, cv2.INTER_NEAREST) > 0
    grey, seen = _sampled(source, located, cv2.INTER_CUBIC), skin() & facing & unhidden & in_picture
    if face.covered:
        seen &= above_cover(generic.points_mm).reshape(seen.shape)
    return Portrait(grey, seen, picture_quality(grey, seen, pixel_mm))


@cache
def skin() -> Mask:
    """The cells of the chart that are face on anyone: no hair, ears or neck."""
    generic = generic_face().surface
    _, y, z = generic.points_mm.T
    on_face: Mask = (generic.trust > 0) & (y > HAIRLINE_MM) & (z < 80 - 0.3 * np.abs(y))
    return on_face.reshape(chart.CELLS, chart.CELLS)


def _sampled(image: cv2.typing.MatLike, pixels: Floats, interpolation: int) -> Floats:
    return cv2.remap(image, pixels[..., 0], pixels[..., 1], interpolation).astype(np.float32)
