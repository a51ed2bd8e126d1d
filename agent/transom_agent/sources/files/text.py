"""Point clouds as text, X Y Z and perhaps RGB on each line, like the first paper's data set."""

import csv
import re
from array import array
from collections.abc import Callable
from math import nan
from pathlib import Path

import numpy as np

from transom_agent.frame import Frame
from transom_agent.sources.files.cloud import frame_from_cloud
from transom_agent.sources.files.points import COLOUR_FIELDS, cloud_from_fields, usual_names
from transom_agent.sources.limits import check_points, read_bytes
from transom_agent.sources.options import ReadOptions

Splitter = Callable[[str], list[str]]

FIGURE = re.compile(r"[-+(]?\.?\d[\d.,\s]*(e[-+]?\d+)?[-)]?", re.IGNORECASE)
"""Also as a spreadsheet may show it, so that such a line is refused and not taken for a title."""
TIMESTAMP = re.compile(r"\d{7}")
MISSING = re.compile(r"|-|[-+]?(nan|nan\(ind\)|inf|1\.#\w+)|#?n/?a|null|none", re.IGNORECASE)
KNOWN_NAMES = {"x", "y", "z"}.union(*COLOUR_FIELDS)
LONGEST_LINE = 10_000
SNIFFED_BYTES = 8192
FEWEST_SNIFFED_ROWS = 20


def read(path: Path, options: ReadOptions) -> Frame:
    lines = _lines(read_bytes(path))
    check_points(len(lines))
    first = next((number for number, line in enumerate(lines) if _is_point(line)), None)
    if first is None:
        raise ValueError("holds no line of X Y Z numbers; it must be plain UTF-8 text with one point a line")
    split = _splitter(lines[first])
    width = len(split(lines[first]))
    columns = _named_columns(lines[:first], split, width) or _usual_columns(split(lines[first]))
    table = _read_table(lines, first, split, width, list(columns.values()))
    return frame_from_cloud(cloud_from_fields(dict(zip(columns, table.T, strict=True))), options)


def is_frame(path: Path) -> bool:
    """Whether a file starts like a cloud, unlike a README, a pose or a list of timestamps."""
    with path.open("rb") as file:
        lines = [line for line in _lines(file.read(SNIFFED_BYTES)) if line.strip()]
    rows = sum(_is_point(line) or _is_gap(line) for line in lines)
    return rows >= max(FEWEST_SNIFFED_ROWS, len(lines) // 2)


def _lines(data: bytes) -> list[str]:
    text = data.decode("utf-8-sig", "replace").replace("\N{MINUS SIGN}", "-")
    return [line[:LONGEST_LINE] for line in text.splitlines()]


def _splitter(sample: str) -> Splitter:
    sample = sample.replace('"', "")
    if "," in sample and not re.search(r"[;\t|]|\d +[-+.\d]", sample):
        return lambda line: _with_decimal_points(_comma_separated(line), line)
    separator = next((mark for mark in ";|" if mark in sample), None)
    if separator is None and "\t" in sample and " " not in sample.strip():
        separator = "\t"
    return lambda line: _with_decimal_points(line.replace('"', "").split(separator), line)


def _comma_separated(line: str) -> list[str]:
    """A spreadsheet quotes a whole line that it took for one cell."""
    fields = next(csv.reader([line], skipinitialspace=True), [])
    return fields[0].split(",") if len(fields) == 1 else fields


def _with_decimal_points(fields: list[str], line: str) -> list[str]:
    """On a line that has points too, a comma may mark thousands, and is left to be refused."""
    return fields if "." in line else [field.replace(",", ".") for field in fields]


def _is_point(line: str) -> bool:
    figures = [figure for field in _splitter(line)(line) if FIGURE.fullmatch(figure := field.strip())]
    return len(figures) >= 3 and not TIMESTAMP.match(figures[0]) and line.lstrip()[0] not in "#/%"


def _is_gap(line: str) -> bool:
    """A point without a position."""
    fields = re.split(r"\s*[,;|]\s*|\s+", line.replace('"', "").strip(" "), maxsplit=3)
    return all(map(MISSING.fullmatch, fields[:3]))


def _named_columns(above: list[str], split: Splitter, width: int) -> dict[str, int]:
    for line in reversed(above):
        bare = re.sub(r"\s*(\(.*?\)|\[.*?\])|_m+\b|^\s*(#|//|%) *", "", line[:1000].lower().replace('"', ""))
        names = [name.strip() for name in split(bare)]
        if {"x", "y", "z"} <= set(names) and len(names) == width:
            return {name: column for column, name in enumerate(names) if name in KNOWN_NAMES}
    return {}


def _usual_columns(fields: list[str]) -> dict[str, int]:
    filled = [column for column, field in enumerate(fields) if field.strip()]
    return dict(zip(usual_names(len(filled)), filled, strict=False))


def _read_table(lines: list[str], first: int, split: Splitter, width: int, columns: list[int]) -> np.ndarray:
    values = array("d")
    for number, line in enumerate(lines[first:], first + 1):
        fields = split(line)
        try:
            if len(fields) != width:
                raise ValueError(f"has {len(fields)} values, where the first point has {width}")
            values.extend([_number(fields[column]) for column in columns])
        except ValueError as error:
            if not (_is_gap(line) or line.lstrip().startswith("#")):
                raise ValueError(f"line {number} {error}") from error
    return np.frombuffer(values).reshape(-1, len(columns))


def _number(field: str) -> float:
    try:
        return float(field)
    except ValueError:
        if MISSING.fullmatch(field.strip()):
            return nan
        raise ValueError(f"has {field[:40]!r}, which is not a plain number") from None
