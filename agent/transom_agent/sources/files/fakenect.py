"""The dumps of libfreenect's `fakenect-record`: raw Kinect v1 depth and colour, listed in `INDEX.txt`."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from transom_agent.frame import Frame
from transom_agent.sources.files.calibration import Calibration, calibration_for, nearest_camera_json
from transom_agent.sources.files.pictures import read_picture
from transom_agent.sources.limits import blaming, check_size, read_bytes
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.units import FOCAL_PX, NO_READING, raw_to_mm
from transom_protocol.errors import InputError

log = logging.getLogger(__name__)

ENTRY = re.compile(r"([dra])-(\d{1,12}(?:\.\d+)?)-\d+\.(?:pgm|ppm|dump)", re.IGNORECASE)
PGM_HEADER = re.compile(rb"P5\s+(\d{1,10})\s+(\d{1,10})\s+65535\s")
SAME_MOMENT_S = 0.05


def is_index(path: Path) -> bool:
    if path.name.lower() != "index.txt" or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(ENTRY.search(file.read(4096)))


def is_part(path: Path) -> bool:
    """Whether a file is a dump's index or one of its depth frames."""
    return (path.name[:2] in ("d-", "D-") and bool(ENTRY.fullmatch(path.name))) or is_index(path)


def read(path: Path, options: ReadOptions) -> Frame | Iterator[Frame]:
    return _play(path, options) if is_index(path) else _read_depth(path, options)


def _play(index: Path, options: ReadOptions) -> Iterator[Frame]:
    depths, pictures = _read_index(index)
    picture_times_s = np.array([taken_s for taken_s, _ in pictures])
    time_s = 0.0
    for number, (taken_s, file) in enumerate(depths):
        try:
            with blaming(file):
                frame = _read_depth(file, options)
        except InputError:
            if not 0 < number == len(depths) - 1:
                raise
            log.warning("%s was cut short; played the %d frames before the cut", index.parent, number)
            return
        colour = None
        if options.colour and pictures:
            picture_s, picture = pictures[abs(picture_times_s - taken_s).argmin()]
            colour = read_picture(picture, picture) if abs(picture_s - taken_s) <= SAME_MOMENT_S else None
        time_s = max(time_s, taken_s - depths[0][0])
        yield replace(frame, time_s=time_s, colour=colour, name=str(file))


def _read_index(index: Path) -> tuple[list[tuple[float, Path]], list[tuple[float, Path]]]:
    """The time and the file of each depth frame, and of each picture."""
    entries: dict[str, list[tuple[float, Path]]] = {"d": [], "r": [], "a": []}
    for entry in ENTRY.finditer(read_bytes(index).decode("utf-8-sig", "replace")):
        entries[entry[1].lower()].append((float(entry[2]), index.with_name(entry[0])))
    if not entries["d"]:
        raise ValueError("lists no depth frames (d-SECONDS-TICKS.pgm)")
    return entries["d"], entries["r"]


def _read_depth(path: Path, options: ReadOptions) -> Frame:
    data = read_bytes(path)
    if not (header := PGM_HEADER.match(data)):
        raise ValueError("not a fakenect depth frame, which starts with `P5 640 480 65535`")
    columns, rows = int(header[1]), int(header[2])
    check_size(columns, rows)
    if len(data) < header.end() + 2 * rows * columns:
        raise ValueError("is cut short")
    # Little-endian, although a PGM should not be.
    raw = np.frombuffer(data, "<u2", rows * columns, header.end()).reshape(rows, columns)
    if raw.max() > NO_READING:
        raise ValueError("is named like a fakenect frame, but does not hold little-endian 11-bit depth")
    calibration = calibration_for(path, raw.shape, options, _find_calibration)
    return Frame(raw_to_mm(raw), calibration.intrinsics(raw.shape))


def _find_calibration(frame: Path) -> Calibration:
    return nearest_camera_json(frame) or Calibration(FOCAL_PX, FOCAL_PX)
