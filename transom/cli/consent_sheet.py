"""Each person's consent, from a CSV file with the columns name, consented, consent and expires.

Free text cannot be judged, so only a plain yes or a date of signing counts as consent.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from transom.consent import is_past_day, parse_expiry
from transom_protocol.errors import InputError, UsageError
from transom_server.storage import names

MAX_BYTES = 20_000_000
DELIMITERS = ",;\t|"
HEADINGS = {
    "name": r"(full |person |folder )?name|person|folder",
    "consent": r"consent( text| record| reference)?",
    "consented": r"(has )?(consented|agreed|signed)|consent (given|y n|yes no)",
    "signed on": r"(consented|agreed|signed|(consent )?given) (on|at|date)"
    r"|date (signed|of (signing|signature|consent))|(signing|signature|consent) date",
    "withdrawn": r"(.* )?(withdr\w*|revoked|refused|declined|opt(ed)? out)( .*)?",
    "expires": r"(.* )?(expir\w*|until)( .*)?",
}
# English, a tick, and yes and TRUE as spreadsheets in some other languages save them.
YES = re.compile(
    "(yes|y|true|1|[✓✔☑✅]\ufe0f?|ja|wahr|waar|oui|vrai|s[iíì]|sim|verdadero|verdadeiro|vero|是|同意|はい)[.!。]?",
    re.IGNORECASE,
)
# These only ever leave someone out: a text that is not among them is no consent for that.
REFUSAL = re.compile(
    r"\W*+(0|n|n/?a|null|nan|false|nein|non|nee)?\W*|no\b(?!\W*\d).*"
    r"|(not|none|declined|denied|pending|refused|revoked|withdrawn)\b.*",
    re.IGNORECASE,
)
NO = re.compile("|-|0|n|no|n/a|false", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    line: int
    name: str
    reference: str | None
    """The free text in the column `consent`. None if the sheet has no such column."""
    answers: tuple[str, ...]
    """The cell of each column that says whether they consented."""
    withdrawn: str
    expires_at: datetime | None

    @property
    def doubt(self) -> str | None:
        """What speaks against their consent. A sheet with no `answers` needs the operator's word too."""
        for answer in self.answers:
            if not (YES.fullmatch(answer) or is_past_day(answer)):
                return f"{answer!r} is neither yes nor a past date of signing"
        if not NO.fullmatch(self.withdrawn):
            return f"it is marked as withdrawn ({self.withdrawn!r})"
        is_needless = self.reference is None or (self.answers and not self.reference)
        return (
            None
            if is_needless or not REFUSAL.fullmatch(self.reference or "")
            else f"its consent is {self.reference!r}"
        )

    def record(self, otherwise: str) -> str:
        """The text to store: the reference, and the date of signing if there is one."""
        signed = (f"signed {answer}" for answer in self.answers if is_past_day(answer))
        return ", ".join((self.reference or otherwise, *signed))


def read_sheet(file: Path) -> dict[str, Row]:
    """By folded name. Any doubt is a UsageError, so that no one is enrolled on a misread consent."""
    rows: dict[str, Row] = {}
    records = list(_records(file))
    # One plain yes shows that the column `consent` holds answers, and not references.
    holds_answers = any(
        YES.fullmatch(cells.get("consent", "")) and cells["consent"] != "1" for _, cells in records
    )
    asking = ("consented", "signed on", "consent") if holds_answers else ("consented", "signed on")
    for line, cells in records:
        answers = tuple(cells.pop(key) for key in asking if key in cells)
        try:
            expires_at = parse_expiry(cells["expires"]) if cells.get("expires") else None
            row = Row(
                line,
                names.clean(cells["name"]),
                cells.get("consent"),
                answers,
                cells.get("withdrawn", ""),
                expires_at,
            )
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
    raise UsageError(f"{file}: has no header line such as name,consented,expires")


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
        known = {place for places in found.values() for place in places}
        for place, (cell, heading) in enumerate(zip(row, headings, strict=True)):
            if place not in known and re.search(r"\b(date|ends?|valid|to)\b", heading):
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
