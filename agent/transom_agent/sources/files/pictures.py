"""The colour or infrared picture that belongs to a depth file. A bad one costs only itself."""

import logging
import re
import time
import unicodedata
import warnings
from bisect import bisect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from transom_agent.sources.limits import MAX_SIDE_PX, check_size
from transom_agent.sources.optics import grey_picture, infrared_levels
from transom_protocol.arrays import ColourImage, InfraredImage

log = logging.getLogger(__name__)

COLOUR_WORDS = ("rgb", "color", "colour")
INFRARED_WORDS = ("ir", "infrared")
SUFFIXES = (".png", ".jpg", ".jpeg", ".ppm", ".tif", ".tiff")
DEPTH_WORD = re.compile(r"depth(?!.*depth)", re.IGNORECASE)
TIMESTAMP = re.compile(r"\d+\.\d{3,}")
SAME_MOMENT_S = 0.02
COARSEST_FILE_TIME_NS = 2 * 10**9


@contextmanager
def open_image(file: Path | IO[bytes]) -> Iterator[Image.Image]:
    """An image of a sane size, not yet decoded. Whatever is wrong with it is a ValueError or an OSError."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(file, formats=("PNG", "JPEG", "PPM", "TIFF")) as image,
        ):
            check_size(*image.size)
            yield image
    except Image.DecompressionBombError as error:
        raise ValueError(f"declares an absurd size; a side must be 1 to {MAX_SIDE_PX} pixels") from error
    except UnidentifiedImageError as error:
        raise ValueError("not a PNG, TIFF, PGM or JPEG image, or a damaged one") from error
    except (SyntaxError, TypeError, OverflowError) as error:  # Pillow's other words for a damaged file.
        raise ValueError(f"damaged image: {error}") from error


def read_picture(file: Path | IO[bytes], name: object) -> ColourImage | None:
    pixels = read_pixels(file, name)
    return None if pixels is None else as_colour(pixels)


def read_pixels(file: Path | IO[bytes], name: object) -> NDArray[Any] | None:
    """RGB of eight bits, or one deeper channel."""
    try:
        with open_image(file) as image:
            return np.asarray(image if image.mode.startswith(("I", "F")) else image.convert("RGB"))
    except (OSError, ValueError) as error:
        log.warning("%s: %s; going on without the picture", name, error)
        return None


def as_colour(pixels: NDArray[Any]) -> ColourImage:
    return pixels if pixels.ndim == 3 else grey_picture(pixels)


def as_infrared(pixels: NDArray[Any] | None, shape: tuple[int, ...], name: object) -> InfraredImage | None:
    """None unless it has the `shape` of the depth, as the depth camera's own picture does."""
    if pixels is None:
        return None
    if pixels.shape[:2] != shape:
        log.warning("%s: the infrared picture is not of the depth's size; going on without it", name)
        return None
    return infrared_levels(pixels[..., 1] if pixels.ndim == 3 else pixels)


def colour_for(depth_file: Path) -> ColourImage | None:
    file = _beside(depth_file, COLOUR_WORDS)
    return None if file is None else read_picture(file, file)


def infrared_for(depth_file: Path, shape: tuple[int, ...]) -> InfraredImage | None:
    if (file := _beside(depth_file, INFRARED_WORDS)) is None:
        log.warning("%s: no infrared picture beside it", depth_file)
        return None
    return as_infrared(read_pixels(file, file), shape, file)


def _beside(depth_file: Path, words: tuple[str, ...]) -> Path | None:
    try:
        return next(filter(Path.is_file, _candidates(depth_file, words)), None)
    except PermissionError as error:
        log.warning("%s: %s; going on without the picture", error.filename, error.strerror)
        return None


def _candidates(depth_file: Path, words: tuple[str, ...]) -> Iterator[Path]:
    """`7_depth.png` has `7_rgb.jpg`, and `depth/7.png` has `rgb/7.jpg`, or the one nearest in time."""
    folder, own_stem = depth_file.parent.absolute(), depth_file.stem
    spellings = [spelt for word in words for spelt in (word, word.upper(), word.title())]
    folders = [folder]
    if folder.name.lower() == "depth":
        folders += [beside for word in spellings if (beside := folder.with_name(word)).is_dir()]
    for place in folders:
        stems = dict.fromkeys(DEPTH_WORD.sub(word, own_stem) for word in spellings)
        if place == folder:
            stems.pop(own_stem, None)
        else:
            stems[own_stem] = None
        present = _stems_in(place, _edition(place))  # Or else there are a hundred names to try.
        for stem in (stem for stem in stems if _folded(stem) in present):
            yield from (place / f"{stem}{spelt}" for suffix in SUFFIXES for spelt in (suffix, suffix.upper()))
        if place != folder and TIMESTAMP.fullmatch(own_stem):
            yield from _taken_at(float(own_stem), place)


def _edition(folder: Path) -> int:
    """Differs after any change to the folder, even one too soon after the last to move its time."""
    changed_ns, now_ns = folder.stat().st_ctime_ns, time.time_ns()
    return changed_ns if abs(now_ns - changed_ns) > COARSEST_FILE_TIME_NS else now_ns


@lru_cache(maxsize=16)
def _stems_in(folder: Path, _as_of: int) -> frozenset[str]:
    return frozenset(_folded(entry.stem) for entry in folder.iterdir())


def _folded(stem: str) -> str:
    """As some file systems compare names."""
    return unicodedata.normalize("NFC", stem).casefold()


def _taken_at(time_s: float, folder: Path) -> list[Path]:
    timeline = _timeline(folder, folder.stat().st_mtime_ns)
    after = bisect(timeline, time_s, key=lambda entry: entry[0])
    near = sorted((abs(taken_s - time_s), file) for taken_s, file in timeline[max(after - 1, 0) : after + 1])
    return [file for gap_s, file in near if gap_s <= SAME_MOMENT_S]


@lru_cache(maxsize=1)
def _timeline(folder: Path, _modified_ns: int) -> list[tuple[float, Path]]:
    return sorted((float(file.stem), file) for file in folder.iterdir() if TIMESTAMP.fullmatch(file.stem))
