"""PLY, ASCII or binary. Of a mesh, only the vertices are read."""

from pathlib import Path

import numpy as np

from transom_agent.frame import Frame
from transom_agent.sources.files.cloud import frame_from_cloud
from transom_agent.sources.files.points import cloud_from_fields
from transom_agent.sources.files.table import Row, binary_fields, header_lines, text_fields
from transom_agent.sources.limits import check_points, read_bytes
from transom_agent.sources.options import ReadOptions

TYPES = {
    name: code
    for code, names in {
        "i1": ("char", "int8"),
        "u1": ("uchar", "uint8"),
        "i2": ("short", "int16"),
        "u2": ("ushort", "uint16"),
        "i4": ("int", "int32"),
        "u4": ("uint", "uint32"),
        "f4": ("float", "float32"),
        "f8": ("double", "float64"),
    }.items()
    for name in names
}
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


def read(path: Path, options: ReadOptions) -> Frame:
    data = read_bytes(path)
    encoding, row, count, start = _read_header(data)
    check_points(count)
    decode = text_fields if encoding == "ascii" else binary_fields
    return frame_from_cloud(cloud_from_fields(decode(data[start:], row, count)), options)


def _read_header(data: bytes) -> tuple[str, Row, int, int]:
    """The encoding, a vertex's fields, the number of vertices and where they start."""
    encoding, element, count = "", "", 0
    row: Row = []
    for words, end in header_lines(data):
        match words:
            case ["format", name, _] if name in BYTE_ORDERS:
                encoding = name
            case ["element", "vertex", number] if number.isdecimal() and not element:
                element, count = "vertex", int(number)
            case ["element", name, *_]:
                if not element:
                    raise ValueError(
                        f"the PLY's first element is {name!r}, where vertex and a count were expected"
                    )
                element = "other"
            case ["property", kind, *names] if element == "vertex" and encoding:
                if kind not in TYPES or len(names) != 1:
                    raise ValueError(
                        f"the PLY's vertices have a property of type {kind!r}, which is not a number"
                    )
                row.append((names[0].removeprefix("diffuse_"), np.dtype(BYTE_ORDERS[encoding] + TYPES[kind])))
            case ["end_header"] if row:
                return encoding, row, count, end
    raise ValueError("not a PLY file: it has no header with a format, vertices and end_header")
