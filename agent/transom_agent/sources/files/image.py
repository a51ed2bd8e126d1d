"""Depth images: 16-bit PNG and PGM, floating-point PFM, and TIFF."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from transom_agent.frame import Frame
from transom_agent.sources.files import tiff
from transom_agent.sources.files.grid import frame_from_grid
from transom_agent.sources.files.pictures import open_image
from transom_agent.sources.options import ReadOptions

SUFFIXES = (".png", ".tif", ".tiff", ".pgm", ".pfm")


def read(path: Path, options: ReadOptions) -> Frame | Iterator[Frame]:
    if _is_tiff(path):
        return tiff.read(path, options)
    with open_image(path) as image:
        if not _is_deep(image):
            kind = "an 8-bit" if len(image.getbands()) == 1 else "an 8-bit or colour"
            beside = f"; the depth is in {raw.name}" if (raw := path.with_suffix(".raw")).is_file() else ""
            raise ValueError(f"is {kind} picture, but depth needs one channel of 16 bits{beside}")
        largest = _pgm_maximum(path) if image.format == "PPM" and image.mode != "F" else None
        values = np.asarray(image)
    if largest:  # Pillow stretches a PGM to the full 16 bits.
        values = np.rint(values * (largest / 65_535)).astype(np.uint16)
    return frame_from_grid(path, values, options)


def is_frame(path: Path) -> bool:
    """False for a photo or a screenshot. A damaged file counts as a frame, so that it is reported."""
    try:
        if _is_tiff(path):
            return tiff.is_frame(path)
        with open_image(path) as image:
            return _is_deep(image)
    except (OSError, ValueError):
        return True


def _is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) in (b"II", b"MM")


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _pgm_maximum(path: Path) -> int:
    with path.open("rb") as file:
        return int(re.sub(rb"#.*", b"", file.read(4096)).split()[3])
