"""Each person's consent, from a CSV file with the columns name, consent and expires."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from transom.expiry import parse_expiry
from transom_protocol.errors import InputError, UsageError
from transom_server.storage import names

MAX_BYTES = 20_000_000
DELIMITERS = ",;\t|"
HEADINGS = {
    "name": r"(full |person |folder )?name|person|folder",
    "consent": r"consent( text| record| reference)?",
    "expires": r"(.* )?(expir\w*|until)( .*)?",
}
# In a column headed "consent", these mean that there is none.
REFUSAL = re.compile(
    r"\W*+(0|n|n/?a|null|nan|false|nein|non|nee)?\W*|no\b(?!\W*\d).*"
    r"|(not|none|declined|denied|pending|refused|revoked|withdrawn)\b.*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Row:
    line: int
    name: str
    consent: str | None
    """None if the sheet has no such column."""
    expires_at: datetime | None

    @property
    def refuses(self) -> bool:
        return self.consent is not None and bool(REFUSAL.fullmatch(self.consent))


def read_sheet(file: Path) -> dict[str, Row]:
    """By folded name. Any doubt is a UsageError, so that no one is enrolled on a misread consent."""
    rows: dict[str, Row] = {}
    for line, cells in _records(file):
        try:
            expires_at = parse_expiry(cells["expires"]) if cells.get("expires") else None
            row = Row(line, names.clean(cells["name"]), cells.get("consent"), expires_at)
        except InputError as error:
            raise UsageError(f"{file}, line {line}: {error}") from error
        first = rows.setdefault(names.folded(row.name), row)
        if replace(row, line=first.line) != first:
            raise UsageError(f"{file}, line {line}: {row.name!r} is on line {first.line} too")
    return rows


def _records(file: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under the first line that reads as a header, with whichever delimiter it has."""
    text = _text(file)
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            header = next((row for row in reader if _columns(row, file)), None)
            if header is None:
                continue
            columns = _columns(header, file)
            for row in reader:
                cells = [" ".join(cell.split()) for cell in row] + [""] * len(header)
                if any(cells[len(header) :]):
                    raise csv.Error(
                        f"more cells than headings: put quotes around text that holds {delimiter!r}"
                    )
                if any(cells) and row != header:
                    yield reader.line_num, {key: cells[index] for key, index in columns.items()}
            return
        except csv.Error as error:
            raise UsageError(f"{file}, line {reader.line_num}: {error}") from error
    raise UsageError(f"{file}: has no header line such as name,consent,expires")


def _columns(row: list[str], file: Path) -> dict[str, int]:
    """Where each column is, or nothing if this row is no header."""
    headings = [" ".join(re.findall(r"[^\W_]+", cell.casefold())) for cell in row]
    found = {
        key: places
        for key, pattern in HEADINGS.items()
        if (places := [index for index, heading in enumerate(headings) if re.fullmatch(pattern, heading)])
    }
    if "name" not in found or len(found) < 2:
        return {}
    if "expires" not in found:
        # A misnamed expiry would be passed over, and consent would outlast what was agreed.
        for cell, heading in zip(row, headings, strict=True):
            if re.search(r"\b(date|ends?|valid|to)\b", heading):
                raise UsageError(
                    f"{file}: if {cell!r} is when consent ends, call it expires; if not, add that"
                )
    for key, places in found.items():
        if len(places) > 1:
            raise UsageError(
                f"{file}: {row[places[0]]!r} and {row[places[1]]!r} could both be the {key} column"
            )
    return {key: places[0] for key, places in found.items()}


def _text(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise UsageError(f"{file}: is larger than {MAX_BYTES // 1_000_000} MB")
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f'{file}: is not UTF-8 text; save it as "CSV UTF-8"') from None
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from error
