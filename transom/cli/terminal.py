"""Results go to stdout; progress and failures go to stderr."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TypeVar

import msgspec
import typer
from rich.cells import cell_len
from rich.console import Console

from transom_protocol.errors import InputError
from transom_protocol.progress import Pace

T = TypeVar("T")


# Names and paths are users' text: never markup, never wrapped.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def print_json(line: object) -> None:
    print(json.dumps(line, ensure_ascii=False, default=msgspec.to_builtins), flush=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """One line for each row, never wrapped or cut, so that it can be searched."""
    lines = [headings, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    padded = (
        (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        for line in lines
    )
    out.print("\n".join("  ".join(cells).rstrip() for cells in padded))


def print_list(
    as_json: bool,
    records: Iterable[object],
    headings: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    if_none: str | None = None,
) -> None:
    """The records as JSON, or else the rows as a table."""
    if as_json:
        for record in records:
            print_json(record)
    elif (rows := list(rows)) or not if_none:
        print_table(headings, rows)
    else:
        err.print(if_none)


def local_day(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d}"


def progress(items: Sequence[T], doing: str) -> Iterator[T]:
    """Yield the items, with a bar on a terminal and an occasional line in a log."""
    if err.is_terminal and out.is_terminal:
        from rich.progress import track

        yield from track(items, doing, console=err, transient=True)
        return
    pace = Pace()
    for done, item in enumerate(items):
        if pace.is_due():
            err.print(f"{doing}: {done} of {len(items)}")
        yield item


class Batch:
    """Several inputs, where one that fails is reported and the rest are done."""

    def __init__(self) -> None:
        self.failed = False

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.fail(error)

    def fail(self, error: InputError) -> None:
        err.print(f"error: {error}")
        self.failed = True

    def finish(self) -> None:
        if self.failed:
            raise typer.Exit(1)
