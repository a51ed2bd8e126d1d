"""A table of people as a spreadsheet saves it, as .xlsx or with any usual delimiter, under any titles."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

from transom_protocol.errors import UsageError
from transom_protocol.names import quoted
from transom_server.sheets.workbook import ZIP_MAGIC, worksheets

MAX_BYTES = 20_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1000
TITLE_ROWS = 100
DELIMITERS = ",;\t|"

# English, a tick, and yes and TRUE as spreadsheets in some other languages save them.
YES = re.compile(
    "(yes|y|true|1|[✓✔☑✅]\ufe0f?|ja|wahr|waar|oui|vrai|s[iíì]|sim|verdadero|verdadeiro|vero|是|同意|はい)[.!。]?",
    re.IGNORECASE,
)
NO = re.compile("|-|0|n|no|n/a|false|nein|falsch|nee|onwaar|non|faux|não|falso|否|いいえ", re.IGNORECASE)

TIME_OF_DAY = re.compile(r"[ T]\d\d?:\d\d[\d:.]*( ?[AP]M)?(Z| ?[+-][\d:]+)?$", re.IGNORECASE)
DAY_FIRST, MONTH_FIRST = "%d %m %Y", "%m %d %Y"
DAY_FORMATS = (
    "%Y %m %d",
    DAY_FIRST,
    MONTH_FIRST,
    *(f"%d {month} {year}" for month in ("%b", "%B") for year in ("%Y", "%y")),
    *(f"{month} %d %Y" for month in ("%b", "%B")),
)

Line: TypeAlias = tuple[int, list[str]]


class Table(NamedTuple):
    header: list[str]
    rows: list[Line]
    """Each has its line's number, and a trimmed cell for each heading. None is empty."""


def sheet_bytes(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            content = opened.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from error
    if len(content) > MAX_BYTES:
        raise UsageError(f"{file}: is larger than {MAX_BYTES // 1_000_000} MB")
    return content


def read_table(content: bytes, label: object, is_header: Callable[[list[str]], object]) -> Table:
    """From the first line that `is_header` takes; or if there is none, from the first of the widest."""
    is_workbook = content.startswith(ZIP_MAGIC)
    readings = _sheets(content, label) if is_workbook else _splits(content, label)
    tops = {key: _top(lines) for key, lines in readings.items()}
    headers = [(key, line, row) for key, top in tops.items() for line, row in top]
    found = [each for each in headers if is_header(each[2])]
    if is_workbook and len(titles := dict.fromkeys(title for title, _, _ in found)) > 1:
        raise UsageError(f"{label}: has people on the sheets {', '.join(map(quoted, titles))}; keep one")
    if not headers:
        raise UsageError(f"{label}: has no header line")
    key, start, header = found[0] if found else max(headers, key=lambda each: sum(map(bool, each[2])))
    if len(header) > MAX_COLUMNS:
        raise UsageError(f"{label}: has more than {MAX_COLUMNS:,} columns")
    rows = []
    for line, row in readings[key]():
        cells = [cell.strip() for cell in row] + [""] * (len(header) - len(row))
        if line <= start or not any(cells) or cells == header:
            continue
        if any(cells[len(header) :]):
            cure = "give that column one" if is_workbook else f"put quotes around text that holds {key!r}"
            raise UsageError(f"{label}, line {line}: more cells than headings: {cure}")
        rows.append((line, cells[: len(header)]))
        if len(rows) > MAX_ROWS:
            raise UsageError(f"{label}: has more than {MAX_ROWS:,} rows")
    return Table(header, rows)


def days_in(text: str) -> dict[str, date]:
    """Each way to read a day, by its format."""
    words, readings = " ".join(re.findall(r"[^\s./,-]+", text)), {}
    for form in DAY_FORMATS:
        with suppress(ValueError):
            readings[form] = datetime.strptime(words, form).replace(tzinfo=UTC).date()
    return readings


def plain(heading: str) -> str:
    """Lower-case words, with single spaces."""
    return " ".join(re.findall(r"[^\W_]+", heading.casefold()))


def _sheets(content: bytes, label: object) -> dict[str, Callable[[], Iterator[Line]]]:
    return {title: rows.__iter__ for title, rows in worksheets(content, label).items()}


def _splits(content: bytes, label: object) -> dict[str, Callable[[], Iterator[Line]]]:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f'{label}: is not UTF-8 text; save it as .xlsx or as "CSV UTF-8"') from None
    return {delimiter: partial(_lines, text, delimiter, label) for delimiter in DELIMITERS}


def _lines(text: str, delimiter: str, label: object) -> Iterator[Line]:
    """Strictly, since a quote that is left open would swallow the rows after it."""
    trimmed = re.sub(rf'" +(?=[{delimiter}\r\n]|$)', '"', text)
    reader = csv.reader(
        io.StringIO(trimmed, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(
            f"{label}, line {line}: a quote is not closed where its cell ends ({error})"
        ) from error


def _top(lines: Callable[[], Iterator[Line]]) -> list[Line]:
    """Where a header may be. Under a wrong delimiter, quotes soon make no sense."""
    top: list[Line] = []
    with suppress(UsageError):
        for line, row in islice((each for each in lines() if any(each[1])), TITLE_ROWS):
            top.append((line, [cell.strip() for cell in row]))
    return top
