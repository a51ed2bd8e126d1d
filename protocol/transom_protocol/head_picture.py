"""Makes a colour window. Agent and server each blank the background as soon as they can tell where it is."""

from io import BytesIO

import numpy as np
from PIL import Image

from transom_protocol.arrays import ColourImage, DepthImage, Mask
from transom_protocol.crop import LEAST_SCALE, MOST_SCALE, ColourWindow

JPEG_QUALITY = 92


def encode_window(
    pixels: ColourImage, scale: tuple[float, float], offset: tuple[float, float], head_mm: DepthImage | None
) -> ColourWindow | None:
    """With `head_mm`, a crop's depth that lines up with the picture, all around the head is made one colour.

    That is the head's own mean, so that the outline adds little contrast. None if nothing usable is left.
    """
    if not LEAST_SCALE <= min(scale) <= max(scale) <= MOST_SCALE:
        return None
    if head_mm is not None:
        silhouette = np.pad(_silhouette(head_mm), 1)
        rows, columns = (
            (np.rint((np.arange(size) - start) / step).astype(int) + 1).clip(0, limit - 1)
            for size, start, step, limit in zip(
                pixels.shape, offset[::-1], scale[::-1], silhouette.shape, strict=False
            )
        )
        on_head = silhouette[rows][:, columns]
        if not on_head.any():
            return None
        pixels = np.where(on_head[..., None], pixels, pixels[on_head].mean(axis=0).astype(np.uint8))
    jpeg = BytesIO()
    Image.fromarray(pixels).save(jpeg, "JPEG", quality=JPEG_QUALITY, subsampling=0)
    return ColourWindow(jpeg.getvalue(), head_mm is not None, scale, offset)


def _silhouette(head_mm: DepthImage) -> Mask:
    """The pixels with a reading on all four sides: depth has holes at eyes, glasses and dark hair."""
    seen = head_mm > 0
    enclosed = np.ones_like(seen)
    for axis in (0, 1):
        enclosed &= np.logical_or.accumulate(seen, axis)
        enclosed &= np.flip(np.logical_or.accumulate(np.flip(seen, axis), axis), axis)
    return enclosed
