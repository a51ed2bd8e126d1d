"""The pixels of ROS's `Image` and `CompressedImage` messages."""

import logging
import struct
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom_agent.sources.files.pictures import open_image, read_pixels
from transom_agent.sources.limits import check_size
from transom_agent.sources.optics import RGB_CHANNELS

log = logging.getLogger(__name__)

DEEP = {"16UC1": "u2", "mono16": "u2", "16SC1": "i2", "32FC1": "f4", "64FC1": "f8"}
GREY = {"mono8": "u1", "8UC1": "u1"}
DEPTH_HEADER = struct.Struct("<iff")
"""Before the PNG of the transport `compressedDepth`. Metres are stored as a / (value - b)."""


def is_deep(image: Any) -> bool:
    return _encoding(image) in DEEP and not (_is_compressed(image) and "jpeg" in image.format)


def is_colour(image: Any) -> bool:
    return _encoding(image) in RGB_CHANNELS or (_is_compressed(image) and _encoding(image) not in DEEP | GREY)


def depths(image: Any) -> NDArray[Any]:
    if not is_deep(image):
        raise ValueError(f"its depth topic changes to {_encoding(image)!r} images")
    if not _is_compressed(image):
        return _pixels(image, DEEP[image.encoding])[..., 0]
    if "rvl" in image.format:
        raise ValueError("its depth is compressed as RVL, which Transom does not read; record it as PNG")
    data = image.data.tobytes()
    start = DEPTH_HEADER.size if data[DEPTH_HEADER.size :].startswith(b"\x89PNG") else 0
    with open_image(BytesIO(data[start:])) as png:
        values = np.asarray(png.getchannel(0) if len(png.getbands()) > 1 else png)
    if _encoding(image) != "32FC1":
        return values
    _, a, b = DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(values > 0, a / (values.astype(np.float32) - b), 0)


def picture(image: Any, name: str) -> NDArray[Any] | None:
    """RGB of eight bits, or one deeper channel. A bad one costs only itself."""
    if _is_compressed(image):
        return read_pixels(BytesIO(image.data), name)
    try:
        if channels := RGB_CHANNELS.get(image.encoding):
            return _pixels(image, "u1", len(image.encoding) - 1).take(channels, axis=2)
        if image.encoding in DEEP:
            return _pixels(image, DEEP[image.encoding])[..., 0]
        return _pixels(image, GREY[image.encoding]).repeat(3, axis=2)
    except (KeyError, ValueError):
        log.warning("%s: its %s picture cannot be read; going on without it", name, image.encoding)
        return None


def _is_compressed(image: Any) -> bool:
    return hasattr(image, "format")


def _encoding(image: Any) -> str:
    """A compressed image's format starts with it, as in `16UC1; compressedDepth png`."""
    return str(image.format.partition(";")[0] if _is_compressed(image) else image.encoding)


def _pixels(image: Any, kind: str, channels: int = 1) -> NDArray[Any]:
    """Rows × columns × channels. Rows may be padded."""
    check_size(image.width, image.height)
    dtype = np.dtype((">" if image.is_bigendian else "<") + kind)
    row_bytes, step = image.width * channels * dtype.itemsize, len(image.data) // image.height
    if step < row_bytes:
        raise ValueError(
            f"an image of {image.width} × {image.height} pixels has only {len(image.data)} bytes"
        )
    rows = image.data[: step * image.height].reshape(image.height, step)[:, :row_bytes]
    return np.ascontiguousarray(rows).view(dtype).reshape(image.height, image.width, channels)
