"""The Point Cloud Library's PCD: ASCII, binary and compressed."""

import struct
from pathlib import Path
from typing import Any

import numpy as np

from transom_agent.frame import Frame
from transom_agent.sources.files.cloud import frame_from_cloud
from transom_agent.sources.files.points import cloud_from_fields
from transom_agent.sources.files.table import Fields, Row, binary_fields, header_lines, text_fields
from transom_agent.sources.limits import MAX_FILE_BYTES, check_points, read_bytes
from transom_agent.sources.options import ReadOptions

TYPES = {"f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"}
MOST_VALUES_A_FIELD = 4096


def read(path: Path, options: ReadOptions) -> Frame:
    header, body = _split(read_bytes(path))
    try:
        row = _row(header)
        columns, rows = int(header["width"][0]), int(header.get("height", ["1"])[0])
        decode = _DECODERS[header["data"][0]]
    except (KeyError, IndexError, ValueError) as error:
        raise ValueError(f"the PCD header is incomplete or damaged: {error}") from error
    for count in (columns, rows, columns * rows):
        check_points(count)
    if header.get("points", [str(columns * rows)]) != [str(columns * rows)]:
        raise ValueError(f"the PCD header's POINTS is not its WIDTH × HEIGHT, {columns} × {rows}")
    grid = (rows, columns) if rows > 1 else None
    return frame_from_cloud(cloud_from_fields(decode(body, row, columns * rows), grid), options)


def _split(data: bytes) -> tuple[dict[str, list[str]], bytes]:
    header = {}
    for (key, *values), end in header_lines(data):
        header[key] = values
        if key == "data":
            return header, data[end:]
    raise ValueError("not a PCD file: it has no header that ends in a DATA line")


def _row(header: dict[str, list[str]]) -> Row:
    names, row = header["fields"], []
    counts = map(int, header.get("count", ["1"] * len(names)))
    for name, kind, size, count in zip(names, header["type"], header["size"], counts, strict=True):
        if kind + size not in TYPES or not 0 < count <= MOST_VALUES_A_FIELD:
            raise ValueError(f"field {name!r} has an unknown type, size or count")
        dtype: np.dtype[Any] = np.dtype(f"<{kind}{size}" if count == 1 else f"({count},)<{kind}{size}")
        row.append((name, dtype))
    if not row:
        raise ValueError("it has no fields")
    return row


def _compressed_fields(body: bytes, row: Row, count: int) -> Fields:
    """LZF around all points' first field, then all points' second, and so on."""
    size = count * sum(kind.itemsize for _, kind in row)
    packed_size, declared = struct.unpack("<II", body[:8].ljust(8))
    if declared != size or size > MAX_FILE_BYTES:
        raise ValueError(f"declares {declared} bytes of points, which is too many or not its header's {size}")
    data, fields, offset = _inflate(body[8 : 8 + packed_size], size), {}, 0
    for name, kind in row:
        if not kind.shape:
            fields[name] = np.frombuffer(data, kind, count, offset)
        offset += count * kind.itemsize
    return fields


def _inflate(packed: bytes, size: int) -> bytearray:
    """LZF: runs of literal bytes, and copies of earlier output that may overlap themselves."""
    out, at = bytearray(), 0
    while at + 1 < len(packed) and len(out) < size:
        length, low = divmod(packed[at], 32)
        if length == 0:
            out += packed[at + 1 : at + low + 2]
            at += low + 2
            continue
        if length == 7 and at + 2 < len(packed):
            at += 1
            length += packed[at]
        distance = low * 256 + packed[at + 1] + 1
        if distance > len(out):
            break
        start, length, at = len(out) - distance, length + 2, at + 2
        out += (out[start : start + length] * (1 + length // distance))[:length]
    if len(out) != size:
        raise ValueError("its compressed points are damaged or cut short")
    return out


_DECODERS = {"ascii": text_fields, "binary": binary_fields, "binary_compressed": _compressed_fields}
