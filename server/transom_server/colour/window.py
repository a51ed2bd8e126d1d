"""Opens a crop's colour window."""

from io import BytesIO

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from transom_protocol.arrays import ColourImage
from transom_protocol.crop import ColourWindow
from transom_protocol.limits import MAX_CROP_SIDE_PX


def decode(window: ColourWindow | None) -> ColourImage | None:
    """None if the picture is missing, damaged, or larger than any window: that costs only the colour."""
    if window is None:
        return None
    try:
        picture = JpegImageFile(BytesIO(window.jpeg))  # Reads the header alone, and no other format.
        return np.asarray(picture.convert("RGB")) if max(picture.size) <= MAX_CROP_SIDE_PX else None
    except (OSError, SyntaxError, ValueError):
        return None
