"""Cuts the colour that goes with a depth crop."""

import numpy as np
from PIL import Image

from transom_agent.frame import Frame
from transom_protocol.arrays import DepthImage
from transom_protocol.crop import ColourWindow
from transom_protocol.head_picture import encode_window

LONGEST_SIDE_PX = 400
UNREGISTERED_PADDING = 0.5
"""On each side, as a share of the crop's size."""


def colour_window(
    frame: Frame, crop_mm: DepthImage, left: int, top: int, *, alone: bool
) -> ColourWindow | None:
    """Without registration there is no telling whose face is whose, so only a lone head gets colour."""
    if frame.colour is None or not (frame.colour_registered or alone):
        return None
    colour_size, depth_size = np.array(frame.colour.shape[1::-1]), np.array(frame.depth_mm.shape[::-1])
    scale = colour_size / depth_size
    if not frame.colour_registered:  # The best guess: two cameras on one axis that see about as much.
        scale = np.full(2, np.sqrt(scale.prod()))
    corner, size = ((left, top) - depth_size / 2) * scale + colour_size / 2, crop_mm.shape[::-1] * scale
    padding = size * (0 if frame.colour_registered else UNREGISTERED_PADDING)
    start = np.clip(corner - padding, 0, colour_size).astype(int)
    end = np.clip(np.ceil(corner + size + padding), 0, colour_size).astype(int)
    if (start >= end).any():
        return None

    picture = Image.fromarray(frame.colour[start[1] : end[1], start[0] : end[0]])
    picture.thumbnail((LONGEST_SIDE_PX, LONGEST_SIDE_PX))
    shrink = picture.size / (end - start)
    scale_u, scale_v = (scale * shrink).tolist()
    offset_u, offset_v = ((corner - start + scale / 2) * shrink - 0.5).tolist()
    head_mm = crop_mm if frame.colour_registered else None
    return encode_window(np.asarray(picture), (scale_u, scale_v), (offset_u, offset_v), head_mm)
