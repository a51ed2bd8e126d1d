"""A header of words and a body of typed fields, as PCD and PLY have."""

import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

Row = list[tuple[str, np.dtype[Any]]]
Fields = dict[str, NDArray[Any]]

LONGEST_HEADER_LINES = 1000


def header_lines(data: bytes) -> Iterator[tuple[list[str], int]]:
    """Each line's words in lower case, and where the next line starts."""
    start = 0
    for _ in range(LONGEST_HEADER_LINES):
        if not (end := data.find(b"\n", start, start + 4096) + 1):
            return
        if words := data[start:end].decode("utf-8-sig", "replace").lower().split():
            yield words, end
        start = end


def binary_fields(body: bytes, row: Row, count: int) -> Fields:
    # Numbered, since PCL calls all of its padding `_`.
    dtype = np.dtype([(str(number), kind) for number, (_, kind) in enumerate(row)])
    if len(body) < count * dtype.itemsize:
        raise ValueError(f"is cut short: it declares {count} points and holds {len(body) // dtype.itemsize}")
    table = np.frombuffer(body, dtype, count)
    return {name: table[str(number)] for number, (name, kind) in enumerate(row) if not kind.shape}


def text_fields(body: bytes, row: Row, count: int) -> Fields:
    starts = np.cumsum([0, *(kind.shape[0] if kind.shape else 1 for _, kind in row)])
    lines = (line for line in body.decode("utf-8", "replace").splitlines() if line.partition("#")[0].strip())
    with warnings.catch_warnings(action="ignore"):  # numpy warns if there are none.
        table = np.loadtxt(islice(lines, count), ndmin=2)  # `max_rows` would allocate the declared count.
    if len(table) < count:
        raise ValueError(f"is cut short: it declares {count} points and holds {len(table)}")
    if count and table.shape[1] != starts[-1]:
        raise ValueError(f"declares {starts[-1]} values a point and holds {table.shape[1]}")
    columns = table.reshape(count, starts[-1]).T
    return {name: columns[start] for (name, kind), start in zip(row, starts, strict=False) if not kind.shape}
