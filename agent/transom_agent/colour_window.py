"""Cuts the colour that goes with a depth crop."""

from io import BytesIO

import numpy as np
from PIL import Image

from transom_agent.frame import Frame
from transom_protocol.arrays import DepthImage
from transom_protocol.crop import ColourWindow

JPEG_QUALITY = 92
LONGEST_SIDE_PX = 400
UNREGISTERED_PADDING = 0.5
"""On each side, as a share of the crop's size."""


def colour_window(
    frame: Frame, crop_mm: DepthImage, left: int, top: int, *, alone: bool
) -> ColourWindow | None:
    """Without registration there is no telling whose face is whose, so only a lone head gets colour."""
    if frame.colour is None or not (frame.colour_registered or alone):
        return None
    scale = np.divide(frame.colour.shape[1::-1], frame.depth_mm.shape[::-1])
    corner, size = np.array([left, top]) * scale, np.array(crop_mm.shape[::-1]) * scale
    padding = size * (0 if frame.colour_registered else UNREGISTERED_PADDING)
    start = np.maximum(corner - padding, 0).astype(int)
    end = np.ceil(corner + size + padding).astype(int)
    picture = Image.fromarray(frame.colour[start[1] : end[1], start[0] : end[0]])
    full_size = picture.size
    picture.thumbnail((LONGEST_SIDE_PX, LONGEST_SIDE_PX))
    shrink = np.divide(picture.size, full_size)
    jpeg = BytesIO()
    picture.save(jpeg, "JPEG", quality=JPEG_QUALITY, subsampling=0)
    (scale_u, scale_v), (offset_u, offset_v) = (
        (scale * shrink).tolist(),
        ((corner - start + scale / 2) * shrink - 0.5).tolist(),
    )
    return ColourWindow(jpeg.getvalue(), frame.colour_registered, (scale_u, scale_v), (offset_u, offset_v))
