"""Which files in a folder are its frames, and in what order."""

import logging
import re
from collections import defaultdict
from pathlib import Path

from transom_agent.sources.files.fakenect import is_part
from transom_agent.sources.files.foreign import NO_DEPTH, foreign_format
from transom_agent.sources.files.formats import BY_SUFFIX, FORMATS, is_index, layout_of
from transom_agent.sources.files.pictures import COLOUR_WORDS, INFRARED_WORDS
from transom_agent.sources.options import Layout

log = logging.getLogger(__name__)

_GRIDS = (Layout.IMAGES, Layout.NPY, Layout.BIWI, Layout.SNAPSHOT)


def find_frames(folder: Path, wanted: Layout | None = None) -> dict[Layout, list[Path]]:
    """The depth files directly in a folder, or else in its `depth/`, in order and by format."""
    entries = sorted((entry for entry in folder.iterdir() if entry.name[0] != "."), key=natural_order)
    found = defaultdict(list)
    for entry in entries:
        if layout := frame_layout(entry):
            found[layout].append(entry)
    if wanted and wanted not in found and (unlabelled := _unlabelled(entries, wanted)):
        found[wanted] = unlabelled
    if Layout.IMAGES not in found:
        for entry in entries:
            if entry.name.lower() == "depth" and entry.is_dir():
                found.update(find_frames(entry, wanted))
    return {layout: _foremost(files, layout) for layout, files in found.items()}


def frame_layout(file: Path) -> Layout | None:
    """The format of a file that holds depth. None for a picture, or any other stray file."""
    if file.name.startswith(".") or not file.is_file():
        return None
    if not (file.suffix.lower() in BY_SUFFIX or is_part(file) or is_index(file)):
        return None  # Such as `7_depth.png.bak`.
    if (layout := layout_of(file)) is None:
        return None
    if layout in _GRIDS:
        words = _words(file)
        if _named_depth(file) and not file.with_suffix(".raw").exists():  # A snapshot's PNG is for the eye.
            return layout
        if "depth" not in words and not words.isdisjoint(COLOUR_WORDS + INFRARED_WORDS):
            return None
    return layout if FORMATS[layout].is_frame(file) else None


def choose_layout(folder: Path, found: dict[Layout, list[Path]], wanted: Layout | None) -> Layout:
    kinds = " and ".join(found)
    if not found:
        for file in sorted(filter(Path.is_file, folder.iterdir()), key=natural_order):
            if file.name[0] != "." and (foreign := foreign_format(file)) and NO_DEPTH not in foreign:
                raise ValueError(f"no depth frames directly in this folder: {file.name} {foreign}")
        raise ValueError(
            "no depth frames directly in this folder, such as NAME_depth.png (16-bit), "
            "point clouds or a recording"
        )
    if wanted:
        if wanted not in found:
            raise ValueError(f"no frames for --layout {wanted}; it holds {kinds}")
        return wanted
    if len(found) == 1:
        return next(iter(found))
    if any(_named_depth(file) for file in found.get(Layout.IMAGES, ())):
        log.info("%s holds %s; reading the images, unless --layout says otherwise", folder, kinds)
        return Layout.IMAGES
    raise ValueError(f"holds frames in several formats ({kinds}); choose one with --layout")


def natural_order(path: Path) -> tuple[list[str | float], str]:
    """`frame_10` after `frame_9`, and a timestamp's `.10` before its `.9`."""
    parts = re.split(r"([0-9]{9,}\.[0-9]+|[0-9]+)", path.name.casefold())
    return [_number(part) if odd % 2 else part for odd, part in enumerate(parts)], path.name


def _unlabelled(entries: list[Path], layout: Layout) -> list[Path]:
    """Files in this format that have a suffix of their own, such as `.dat`."""
    files = (file for file in entries if file.is_file() and file.suffix.lower() not in BY_SUFFIX)
    form = FORMATS[layout]
    if layout in (Layout.TEXT, Layout.BIWI):  # These have no signature.
        return [file for file in files if form.is_frame(file)]
    return [file for file in files if layout_of(file) is layout and form.is_frame(file)]


def _foremost(files: list[Path], layout: Layout) -> list[Path]:
    if layout in (Layout.FAKENECT, Layout.ROS):  # The index stands for the files that it lists.
        return [file for file in files if is_index(file)] or files
    if layout in _GRIDS:  # Beside `7_depth.png`, a deep `7_amplitude.png` is something else.
        return [file for file in files if "depth" in _words(file)] or files
    return files


def _number(digits: str) -> float:
    return float(digits) if "." in digits else int(digits)


def _named_depth(file: Path) -> bool:
    return file.stem.lower().endswith("_depth")


def _words(file: Path) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", file.stem.lower()))
