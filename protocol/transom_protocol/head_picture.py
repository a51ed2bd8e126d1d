"""Makes and reads a picture window. Its background is blanked as soon as it is known where that is."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from transom_protocol.arrays import ColourImage, DepthImage, Mask
from transom_protocol.crop import LEAST_SCALE, MOST_SCALE, PictureWindow
from transom_protocol.limits import MAX_CROP_SIDE_PX

JPEG_QUALITY = 92


def encode_window(
    pixels: ColourImage, scale: tuple[float, float], offset: tuple[float, float], head_mm: DepthImage | None
) -> PictureWindow | None:
    """With `head_mm`, a crop's depth that lines up with the picture, all around the head is made one colour.

    That is the head's own mean, so that the outline adds little contrast. None if nothing usable is left.
    """
    if not LEAST_SCALE <= min(scale) <= max(scale) <= MOST_SCALE:
        return None
    if head_mm is not None:
        if not (head := on_head(pixels.shape, scale, offset, head_mm)).any():
            return None
        pixels = pixels.copy()
        pixels[~head] = pixels[head].mean(axis=0)
    jpeg = BytesIO()
    Image.fromarray(pixels).save(jpeg, "JPEG", quality=JPEG_QUALITY, subsampling=0)
    return PictureWindow(jpeg.getvalue(), head_mm is not None, scale, offset)


def decode_window(window: PictureWindow | None) -> ColourImage | None:
    """None if the picture is missing, damaged, or larger than any window: that costs only itself."""
    if window is None:
        return None
    try:
        picture = JpegImageFile(BytesIO(window.jpeg))  # Reads the header alone, and no other format.
        return np.asarray(picture.convert("RGB")) if max(picture.size) <= MAX_CROP_SIDE_PX else None
    except (OSError, SyntaxError, ValueError):
        return None


def on_head(
    shape: tuple[int, ...], scale: Sequence[float], offset: Sequence[float], head_mm: DepthImage
) -> Mask:
    """The pixels of a window that lie within the outline of its crop's depth."""
    silhouette = np.pad(_silhouette(head_mm), 1)
    rows, columns = (
        (np.rint((np.arange(size) - start) / step).astype(int) + 1).clip(0, limit - 1)
        for size, start, step, limit in zip(shape, offset[::-1], scale[::-1], silhouette.shape, strict=False)
    )
    within: Mask = silhouette.take(rows, axis=0).take(columns, axis=1)
    return within


def _silhouette(head_mm: DepthImage) -> Mask:
    """The pixels with a reading on all four sides: depth has holes at eyes, glasses and dark hair."""
    seen = head_mm > 0
    enclosed = np.ones_like(seen)
    for axis in (0, 1):
        enclosed &= np.logical_or.accumulate(seen, axis)
        enclosed &= np.flip(np.logical_or.accumulate(np.flip(seen, axis), axis), axis)
    return enclosed
