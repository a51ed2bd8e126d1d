"""The formats that Transom reads, and which of them a file is in."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from transom_agent.frame import Frame
from transom_agent.sources.files import bag, biwi, fakenect, image, npy, pcd, ply, recording, text
from transom_agent.sources.options import Layout, ReadOptions

Loader = Callable[[Path, ReadOptions], Frame | Iterator[Frame]]


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    read: Loader
    is_frame: Callable[[Path], bool] = lambda _: True
    """Tells frames from stray files with the same suffix."""


FORMATS = {
    Layout.IMAGES: Format(image.SUFFIXES, image.read, image.is_frame),
    Layout.NPY: Format((".npy",), npy.read, npy.is_frame),
    Layout.BIWI: Format((".bin",), biwi.read, biwi.is_frame),
    Layout.FAKENECT: Format((), fakenect.read),
    Layout.PCD: Format((".pcd",), pcd.read),
    Layout.PLY: Format((".ply",), ply.read),
    Layout.TEXT: Format(
        (".txt", ".xyz", ".xyzrgb", ".csv", ".tsv", ".asc", ".pts"), text.read, text.is_frame
    ),
    Layout.RECORDING: Format((".mcap",), recording.read_recording),
    Layout.REALSENSE: Format((".bag", ".db3"), bag.read),
}
_BY_SUFFIX = {suffix: layout for layout, form in FORMATS.items() for suffix in form.suffixes}


def layout_of(file: Path) -> Layout | None:
    return Layout.FAKENECT if fakenect.is_part(file) else _BY_SUFFIX.get(file.suffix.lower())
