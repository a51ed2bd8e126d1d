"""The formats that Transom reads, and which of them a file is in."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from transom_agent.frame import Frame
from transom_agent.sources.files import (
    biwi,
    fakenect,
    image,
    npy,
    obj,
    pcd,
    ply,
    realsense_bag,
    recording,
    ros,
    ros_bag,
    snapshot,
    text,
)
from transom_agent.sources.options import Layout, ReadOptions

Loader = Callable[[Path, ReadOptions], Frame | Iterator[Frame]]


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    read: Loader
    signature: bytes | None = None
    """A pattern for how its files start, which counts for more than their suffix."""
    is_frame: Callable[[Path], bool] = lambda _: True
    """Tells frames from stray files with the same suffix."""


FORMATS = {
    Layout.IMAGES: Format(image.SUFFIXES, image.read, rb"\x89PNG|II[*+]\0|MM\0[*+]", image.is_frame),
    Layout.NPY: Format((".npy",), npy.read, rb"\x93NUMPY", npy.is_frame),
    Layout.BIWI: Format((".bin",), biwi.read, None, biwi.is_frame),
    Layout.FAKENECT: Format((), fakenect.read),
    Layout.SNAPSHOT: Format((".raw",), snapshot.read, None, snapshot.is_frame),
    Layout.PCD: Format((".pcd",), pcd.read, rb"(#.*\n)*VERSION .*\nFIELDS "),
    Layout.PLY: Format((".ply",), ply.read, rb"ply\s+(format|comment) "),
    Layout.OBJ: Format((".obj",), obj.read),
    Layout.TEXT: Format(text.SUFFIXES, text.read, None, text.is_frame),
    Layout.RECORDING: Format((".mcap",), recording.read_recording, rb"(?s)\x89MCAP0\r\n.{13}(?!ros)"),
    Layout.ROS: Format((".bag", ".db3"), ros.read, rb"(?s)#ROSBAG V|\x89MCAP0\r\n.{13}ros"),
    Layout.REALSENSE: Format((), realsense_bag.read),
}
RECORDINGS = (Layout.RECORDING, Layout.ROS, Layout.REALSENSE)
BY_SUFFIX = {suffix: layout for layout, form in FORMATS.items() for suffix in form.suffixes}


def layout_of(file: Path) -> Layout | None:
    if fakenect.is_part(file):
        return Layout.FAKENECT
    if ros_bag.is_index(file):
        return Layout.ROS
    with file.open("rb") as opened:
        start = opened.read(256)
    signed = (
        layout for layout, form in FORMATS.items() if form.signature and re.match(form.signature, start)
    )
    layout = next(signed, None) or BY_SUFFIX.get(file.suffix.lower())
    return ros.layout_of(file) if layout is Layout.ROS else layout


def is_index(file: Path) -> bool:
    """Whether a file stands for the others in its folder."""
    return fakenect.is_index(file) or ros_bag.is_index(file)
