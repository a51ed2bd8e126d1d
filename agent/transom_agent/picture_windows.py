"""Cuts the colour and the infrared that go with a depth crop."""

import logging
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from PIL import Image, ImageFilter

from transom_agent.frame import Frame
from transom_protocol.arrays import ColourImage, DepthImage, Floats, Indices, Mask
from transom_protocol.crop import Crop, PictureWindow
from transom_protocol.head_picture import decode_window, encode_window, on_head
from transom_protocol.log_once import LogOnce

_warnings = LogOnce(logging.getLogger(__name__))

COLOUR_SIDE_PX = 400
INFRARED_SIDE_PX = 200
"""At most, so that both fit one message with the depth."""
UNREGISTERED_PADDING = 0.5
"""On each side, as a share of the crop's size."""
GLINT_PERCENTILE = 99
BRIGHTEST_SKIN = 235

DOT_RADIUS_PX = 2
DOT_CONTRAST = 1.12
MOST_DOTS = 0.002
"""For each pixel of the head. Glints on eyes, teeth and glasses are fewer; a projector's dots are more."""


class _Region(NamedTuple):
    """Part of a picture. Crop pixel (u, v) lies at `scale * (u, v) + offset` in it."""

    rows: slice
    columns: slice
    scale: Floats
    offset: Floats


def colour_window(
    frame: Frame, crop_mm: DepthImage, left: int, top: int, *, alone: bool
) -> PictureWindow | None:
    """Without registration there is no telling whose face is whose, so only a lone head gets colour."""
    if frame.colour is None or not (frame.colour_registered or alone):
        return None
    if (region := _region(frame, frame.colour.shape, crop_mm, left, top, frame.colour_registered)) is None:
        return None
    pixels = frame.colour[region.rows, region.columns]
    return _encoded(pixels, region, COLOUR_SIDE_PX, crop_mm if frame.colour_registered else None)


def without_background(crop: Crop) -> Crop:
    """Unregistered colour is lined up by finding the face in it, and cut to the head. Else it is left out."""
    if crop.colour is None or crop.colour.registered:
        return crop
    try:
        from transom_protocol.detection.detector import own_face
        from transom_protocol.detection.square import Square
    except (ImportError, AttributeError):  # OpenCV is missing, or is a build without Haar cascades.
        _warnings.warning(
            "cv2", "colour that does not line up with depth is left out: it needs opencv-python-headless 4"
        )
        return replace(crop, colour=None)
    found = own_face(crop, crop.pose.T_camera_face) if crop.score else None
    if found is None or (pixels := decode_window(crop.colour)) is None:
        return replace(crop, colour=None)
    scale, offset = Square.around(crop.intrinsics, crop.pose.T_camera_face).onto(found)
    return replace(crop, colour=encode_window(pixels, scale, offset, crop.depth_mm))


def infrared_window(frame: Frame, crop_mm: DepthImage, left: int, top: int) -> PictureWindow | None:
    """Exposed for the head alone, since the camera's own light fades with distance."""
    if frame.infrared is None or not (region := _region(frame, frame.infrared.shape, crop_mm, left, top)):
        return None
    levels = frame.infrared[region.rows, region.columns]
    head = on_head(levels.shape, tuple(region.scale), tuple(region.offset), crop_mm)
    if not head.any():
        return None
    brightest = max(float(np.percentile(levels[head], GLINT_PERCENTILE)), 1)
    grey = (BRIGHTEST_SKIN * np.sqrt(levels / np.float32(brightest))).clip(0, 255).astype(np.uint8)
    if _dots(grey, head) > MOST_DOTS * np.count_nonzero(head):
        _warnings.warning(
            "dots", "infrared pictures that show a projector's dots, or are all noise, are left out"
        )
        return None
    return _encoded(grey, region, INFRARED_SIDE_PX, crop_mm)


def _dots(grey: ColourImage, head: Mask) -> int:
    """Peaks that fall off in every direction, away from the outline and from dark, noisy hair."""
    blur = ImageFilter.BoxBlur(DOT_RADIUS_PX)
    around, inside = (np.asarray(Image.fromarray(one).filter(blur)) for one in (grey, head * np.uint8(255)))
    peaks = (inside == 255) & (around >= np.median(around[head]))
    padded, (rows, columns) = np.pad(grey, DOT_RADIUS_PX).astype(np.float32), grey.shape

    def moved(down: int, across: int) -> Floats:
        return padded[DOT_RADIUS_PX + down :, DOT_RADIUS_PX + across :][:rows, :columns]

    for direction in np.array([(0, 1), (1, 0), (1, 1), (1, -1)]):
        peaks &= grey >= np.maximum(moved(*direction), moved(*-direction))
        step = direction * DOT_RADIUS_PX
        peaks &= grey > DOT_CONTRAST * (moved(*step) + moved(*-step)) / 2
    return int(np.count_nonzero(peaks))


def _region(
    frame: Frame, shape: tuple[int, ...], crop_mm: DepthImage, left: int, top: int, registered: bool = True
) -> _Region | None:
    picture_size, depth_size = np.array(shape[1::-1]), np.array(frame.depth_mm.shape[::-1])
    scale = picture_size / depth_size
    if not registered:  # The best guess: two cameras on one axis that see about as much.
        scale = np.full(2, np.sqrt(scale.prod()))
    corner, size = ((left, top) - depth_size / 2) * scale + picture_size / 2, crop_mm.shape[::-1] * scale
    padding = size * (0 if registered else UNREGISTERED_PADDING)
    start: Indices = np.clip(corner - padding, 0, picture_size).astype(int)
    end: Indices = np.clip(np.ceil(corner + size + padding), 0, picture_size).astype(int)
    if (start >= end).any():
        return None
    return _Region(slice(start[1], end[1]), slice(start[0], end[0]), scale, corner - start + scale / 2 - 0.5)


def _encoded(
    pixels: ColourImage, region: _Region, longest_side_px: int, head_mm: DepthImage | None
) -> PictureWindow | None:
    picture = Image.fromarray(pixels)
    picture.thumbnail((longest_side_px, longest_side_px))
    shrink = np.divide(picture.size, pixels.shape[1::-1])
    scale_u, scale_v = (region.scale * shrink).tolist()
    offset_u, offset_v = ((region.offset + 0.5) * shrink - 0.5).tolist()
    return encode_window(np.asarray(picture), (scale_u, scale_v), (offset_u, offset_v), head_mm)
