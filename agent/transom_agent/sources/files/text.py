"""Text: a point on each line, like the first paper's data set, or a row of a depth image on each line."""

import csv
import re
from array import array
from collections.abc import Callable
from math import nan
from pathlib import Path

import numpy as np

from transom_agent.frame import Frame
from transom_agent.sources.files.cloud import frame_from_cloud
from transom_agent.sources.files.grid import frame_from_grid
from transom_agent.sources.files.points import COLOUR_FIELDS, MOST_COLUMNS, cloud_from_fields, usual_names
from transom_agent.sources.limits import MAX_SIDE_PX, check_points, check_size, read_bytes
from transom_agent.sources.options import ReadOptions

Splitter = Callable[[str], list[str]]

SUFFIXES = (".txt", ".xyz", ".xyzrgb", ".csv", ".tsv", ".asc", ".pts")
FIGURE = re.compile(r"[-+(]?\.?\d[\d.,\s]*(e[-+]?\d+)?[-)]?", re.IGNORECASE)
"""Also as a spreadsheet may show it, so that such a line is refused and not taken for a title."""
TIMESTAMP = re.compile(r"\d{7}")
MISSING = re.compile(r"|-|[-+]?(nan|nan\(ind\)|inf|1\.#\w+)|#?n/?a|null|none", re.IGNORECASE)
REMARK = re.compile(r"\s*([/%]|#(?!n/a|[a-z]+(/0)?[!?]))", re.IGNORECASE)
"""Not a spreadsheet's #N/A or #DIV/0!, which stands in a line of data."""
KNOWN_NAMES = {"x", "y", "z"}.union(*COLOUR_FIELDS)
LONGEST_LINE = 31 * MAX_SIDE_PX
SNIFFED_LINES = 60
FEWEST_SNIFFED_ROWS = 20


def read(path: Path, options: ReadOptions) -> Frame:
    lines = _lines(read_bytes(path))
    check_points(len(lines))
    first = next((number for number, line in enumerate(lines) if _is_point(line)), None)
    if first is None:
        raise ValueError("holds no line of X Y Z numbers; it must be plain UTF-8 text with one point a line")
    split = _splitter(lines[first])
    width = len(split(lines[first]))
    columns = _named_columns(lines[:first], split, width)
    if not columns and _is_pixel_row(split(lines[first])):
        return frame_from_grid(path, _read_grid(lines, first, split, width), options)
    columns = columns or _usual_columns(split(lines[first]))
    table = _read_table(lines, first, split, width, list(columns.values()), _is_gap)
    return frame_from_cloud(cloud_from_fields(dict(zip(columns, table.T, strict=True))), options)


def is_frame(path: Path) -> bool:
    """Whether a file starts like a cloud or an image, unlike a README, a pose or a list of timestamps."""
    with path.open("rb") as file:
        start = b"".join(file.readline(LONGEST_LINE) for _ in range(SNIFFED_LINES))
    lines = [line[:1000] for line in _lines(start) if line.strip()][:SNIFFED_LINES]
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
    return len(figures) >= 3 and not TIMESTAMP.match(figures[0]) and not REMARK.match(line)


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


def _is_pixel_row(fields: list[str]) -> bool:
    """More fields than a point has, unless they are a spreadsheet's few empty columns."""
    filled = sum(bool(field.strip()) for field in fields)
    return filled > MOST_COLUMNS or len(fields) > 4 * MOST_COLUMNS


def _read_grid(lines: list[str], first: int, split: Splitter, width: int) -> np.ndarray:
    """Rows without a reading count as rows. Numbers for the rows and columns, as pandas writes, do not."""
    sample = lines[first]
    while first and _is_gap(lines[first - 1]) and len(split(lines[first - 1])) == width:
        first -= 1
    # A spreadsheet pads with empty rows. They are pixels only where other rows have empty cells too.
    cells = ([cell.strip() for cell in split(line)[1:-1]] for line in lines[first:])
    if not any(any(row) and not all(row) for row in cells):
        lines = [line if line.strip(' \t,;|"') else "" for line in lines]
    rows = sum(bool(line.strip()) for line in lines[first:])
    check_size(max(width - 2, 1), max(rows - 1, 1))
    grid = _read_table(lines, first, split, width, list(range(width)), lambda line: not line.strip())
    if _counts_up(grid[1:, 0]):
        grid = grid[:, 1:]
    *filled, last = (cell.strip() for cell in split(sample))
    if all(filled[1:]) and not last and np.isnan(grid[:, -1]).all():  # Each line ends in a separator.
        grid = grid[:, :-1]
    grid = grid[1:] if _counts_up(grid[0]) else grid
    check_size(*grid.shape[::-1])
    return grid


def _counts_up(values: np.ndarray) -> bool:
    return len(values) > 2 and values[0] in (0, 1, 2) and bool((np.diff(values) == 1).all())


def _read_table(
    lines: list[str],
    first: int,
    split: Splitter,
    width: int,
    columns: list[int],
    is_spare: Callable[[str], bool],
) -> np.ndarray:
    values = array("d")
    for number, line in enumerate(lines[first:], first + 1):
        fields = split(line)
        try:
            if len(fields) != width:
                raise ValueError(f"has {len(fields)} values, where the first has {width}")
            values.extend([_number(fields[column]) for column in columns])
        except ValueError as error:
            if not (is_spare(line) or (line.lstrip().startswith("#") and REMARK.match(line))):
                raise ValueError(f"line {number} {error}") from error
    return np.frombuffer(values).reshape(-1, len(columns))


def _number(field: str) -> float:
    try:
        return float(field)
    except ValueError:
        if MISSING.fullmatch(field.strip()):
            return nan
        raise ValueError(f"has {field[:40]!r}, which is not a plain number") from None
