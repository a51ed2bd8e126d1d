"""The paper's pair of face regions: one square of colour and one of depth, without their background."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from transom_protocol.arrays import ColourImage, Floats, Mask
from transom_protocol.crop import Channel
from transom_protocol.detection.square import FACE_SIDE_MM, Square
from transom_protocol.head_picture import decode_window
from transom_protocol.pose import transformed
from transom_server.recognition.experts.rgbd.alignment import RoiAlignment
from transom_server.recognition.gate.face import Face
from transom_server.recognition.pictures.quality import picture_quality
from transom_server.recognition.pictures.registration import detected_square, registered_picture

SIDE_PX = 128
RELIEF_MM = 100
"""Depth further than this behind the nose is background."""
LANDMARKS_MM = np.array(
    [(-45, -30, 45), (-18, -29, 39), (18, -29, 39), (45, -30, 45), (0, 0, 0), (-25, 39, 29), (25, 39, 29)],
    float,
)
"""On the generic face: the corners of the eyes, the nose tip, and the corners of the mouth."""


@dataclass(frozen=True, eq=False)
class Roi:
    image: Floats
    """From 0 to 1. The background is level with the face's mean, so that its outline counts for little."""
    landmarks_px: Floats


@dataclass(frozen=True, eq=False)
class RoiPair:
    depth: Roi
    colour: Roi | None = None
    quality: float = 0.0
    """The picture's."""
    channel: Channel = Channel.COLOUR


def roi_pair(face: Face, alignment: RoiAlignment | None) -> RoiPair | None:
    """Without an alignment, by registration. The paper's alignments need a detected face.

    Infrared takes the place of colour in a crop that has none.
    """
    if alignment is None:
        in_depth = Square.around(face.crop.intrinsics, np.linalg.inv(face.T_face_camera), (0, 0, 0))
        channel = Channel.COLOUR if face.crop.colour else Channel.INFRARED
        if (picture := registered_picture(face, channel)) is None:
            return RoiPair(_depth_roi(face, in_depth)[0])
        u, v = picture.locate(np.array(in_depth[:2])).tolist()
        in_picture = Square(u, v, in_depth.side * picture.scale[0])
        return replace(_pair(face, in_depth, picture.pixels, in_picture), channel=channel)

    window, detected = face.crop.colour, detected_square(face)
    if window is None or detected is None or (pixels := decode_window(window)) is None:
        return None
    return _pair(face, alignment.depth_square(face.crop.depth_mm, detected.in_crop(window)), pixels, detected)


def _pair(face: Face, in_depth: Square, pixels: ColourImage, in_colour: Square) -> RoiPair:
    depth, foreground = _depth_roi(face, in_depth)
    grey = in_colour.inner().cut(np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.float32), SIDE_PX)
    quality = picture_quality(grey[::2, ::2].copy(), foreground[::2, ::2], FACE_SIDE_MM / in_colour.side)
    return RoiPair(
        depth,
        Roi(_without_background(grey / 255, foreground), depth.landmarks_px) if quality else None,
        quality,
    )


def _depth_roi(face: Face, square: Square) -> tuple[Roi, Mask]:
    """And the depth mask."""
    depth_mm, square = face.crop.depth_mm, square.inner()
    filled_mm = np.where(depth_mm > 0, depth_mm, cv2.medianBlur(depth_mm, 3)).astype(np.float32)
    # A little headroom, for a chin or a brow that is nearer than the nose.
    nearness = np.clip(0.9 * (1 - (filled_mm - face.nose_mm[2]) / RELIEF_MM), 0, 1) * (filled_mm > 0)
    foreground = square.cut((nearness > 0).astype(np.float32), SIDE_PX) > 0.5
    in_crop = face.crop.intrinsics.project(transformed(np.linalg.inv(face.T_face_camera), LANDMARKS_MM))
    landmarks_px = (in_crop - square[:2]) * (SIDE_PX / square.side) + (SIDE_PX - 1) / 2
    image = _without_background(square.cut(nearness.astype(np.float32), SIDE_PX), foreground)
    return Roi(image, landmarks_px), foreground


def _without_background(image: Floats, foreground: Mask) -> Floats:
    return np.where(foreground, image, image[foreground].mean() if foreground.any() else 0)
