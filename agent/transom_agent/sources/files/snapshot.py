"""The RealSense Viewer's snapshot: `NAME_Depth.raw`, described by `NAME_Depth_metadata.csv`."""

import re
from pathlib import Path

import msgspec
import numpy as np

from transom_agent.frame import Frame
from transom_agent.sources.files.calibration import Calibration, nearest_camera_json
from transom_agent.sources.files.grid import frame_from_grid
from transom_agent.sources.limits import blaming, check_size, read_bytes
from transom_agent.sources.options import ReadOptions

ENTRY = re.compile(r"(\w[\w ]{0,40}?) ?[,;:\t] ?([\w.,+-]*\w)")
LENS_KEYS = {"fx": "fx", "fy": "fy", "cx": "ppx", "cy": "ppy"}


class Size(msgspec.Struct, rename={"columns": "resolution x", "rows": "resolution y"}):
    columns: float
    rows: float


def read(path: Path, options: ReadOptions) -> Frame:
    if not (table := _table_of(path)).is_file():
        raise ValueError(f"holds bare pixels, and no {table.name} from the RealSense Viewer says how many")
    with blaming(table):
        entries = _read_table(table)
        size = msgspec.convert(entries, Size, strict=False)
        check_size(size.columns, size.rows)
        lens = {name: entries[key] for name, key in LENS_KEYS.items() if key in entries}
        calibration = msgspec.convert(lens, Calibration, strict=False) if lens else None
    if entries.get("format", "z16") != "z16":
        raise ValueError(f"is a snapshot of {entries['format'].upper()} pixels, and depth is Z16")
    data, rows, columns = read_bytes(path), int(size.rows), int(size.columns)
    if len(data) != 2 * rows * columns:
        raise ValueError(f"has {len(data)} bytes, where {columns} × {rows} depths take {2 * rows * columns}")
    values = np.frombuffer(data, "<u2").reshape(rows, columns)
    return frame_from_grid(path, values, options, lambda _: calibration or nearest_camera_json(path))


def is_frame(path: Path) -> bool:
    return _table_of(path).is_file()


def _table_of(pixels: Path) -> Path:
    return pixels.with_name(f"{pixels.stem}_metadata.csv")


def _read_table(table: Path) -> dict[str, str]:
    """A comma within a value is a decimal comma, since none reaches the thousands with one."""
    lines = read_bytes(table).decode("utf-8-sig", "replace").lower().replace('"', "").splitlines()
    entries = (ENTRY.search(" ".join(filter(None, line[:200].split(" ")))) for line in lines)
    return {entry[1]: entry[2].replace(",", ".") for entry in entries if entry}
