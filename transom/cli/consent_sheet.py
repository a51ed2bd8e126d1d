"""Each person's consent, from a sheet with the columns name, consented, consent and expires.

Free text cannot be judged, so only a plain yes or a date of signing counts as consent.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from transom.consent import is_past_day, parse_expiry
from transom_protocol import names
from transom_protocol.errors import InputError, UsageError
from transom_protocol.names import quoted
from transom_server.sheets.table import NO, YES, plain, read_table, sheet_bytes

HEADINGS = {
    "name": r"(full |person |folder )?name|person|folder",
    "consent": r"consent( text| record| reference)?",
    "consented": r"(has )?(consented|agreed|signed)|consent (given|y n|yes no)",
    "signed on": r"(consented|agreed|signed|(consent )?given) (on|at|date)"
    r"|date (signed|of (signing|signature|consent))|(signing|signature|consent) date",
    "withdrawn": r"(.* )?(withdr\w*|revoked|refused|declined|opt(ed)? out)( .*)?",
    "expires": r"(.* )?(expir\w*|until)( .*)?",
}
# These only ever leave someone out: a text that is not among them is no consent for that.
REFUSAL = re.compile(
    r"\W*+(0|n|n/?a|null|nan|false|nein|non|nee)?\W*|no\b(?!\W*\d).*"
    r"|(not|none|declined|denied|pending|refused|revoked|withdrawn)\b.*",
    re.IGNORECASE,
)
WITHDRAWAL = re.compile(
    r"(no|n|false|nein|non|nee)\W*|(withdr\w+|revoked|declined|denied|refused|opt(ed)? out)\b.*",
    re.IGNORECASE,
)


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
                return f"{quoted(answer)} is neither yes nor a past date of signing"
        if not NO.fullmatch(self.withdrawn):
            return f"it is marked as withdrawn ({quoted(self.withdrawn)})"
        is_needless = self.reference is None or (self.answers and not self.reference)
        return (
            None
            if is_needless or not REFUSAL.fullmatch(self.reference or "")
            else f"its consent is {quoted(self.reference or '')}"
        )

    @property
    def has_withdrawn(self) -> bool:
        """It says so, or plainly no. A blank, or a doubt, only keeps someone from being enrolled."""
        said = (*self.answers, self.reference or "")
        return not NO.fullmatch(self.withdrawn) or any(WITHDRAWAL.fullmatch(text) for text in said)

    def record(self, otherwise: str) -> str:
        """The text to store: the reference, and the date of signing if there is one."""
        signed = (f"signed {answer}" for answer in self.answers if is_past_day(answer))
        return ", ".join((self.reference or otherwise, *signed))


def read_sheet(file: Path) -> dict[str, Row]:
    """By folded name. Any doubt is a UsageError, so that no one is enrolled on a misread consent."""
    rows: dict[str, Row] = {}
    listed = list(_records(file))
    # One plain yes shows that the column `consent` holds answers, and not references.
    holds_answers = any(
        YES.fullmatch(cells.get("consent", "")) and cells["consent"] != "1" for _, cells in listed
    )
    asking = ("consented", "signed on", "consent") if holds_answers else ("consented", "signed on")
    for line, cells in listed:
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
            raise UsageError(f"{file}, line {line}: {quoted(row.name)} is on line {first.line} too")
    return rows


def _records(file: Path) -> Iterator[tuple[int, dict[str, str]]]:
    table = read_table(sheet_bytes(file), file, lambda row: _columns(row, file))
    if not (columns := _columns(table.header, file)):
        raise UsageError(f"{file}: has no header line such as name,consented,expires")
    for line, cells in table.rows:
        yield line, {key: " ".join(cells[place].split()) for key, place in columns.items()}


def _columns(row: list[str], file: Path) -> dict[str, int]:
    """Where each column is, or nothing if this row is no header."""
    found = {
        key: places
        for key, pattern in HEADINGS.items()
        if (places := [place for place, cell in enumerate(row) if re.fullmatch(pattern, plain(cell))])
    }
    if "name" not in found or len(found) < 2:
        return {}
    if "expires" not in found:
        # A misnamed expiry would be passed over, and consent would outlast what was agreed.
        known = {place for places in found.values() for place in places}
        for place, cell in enumerate(row):
            if place not in known and re.search(r"\b(date|ends?|valid|to)\b", plain(cell)):
                raise UsageError(
                    f"{file}: if {quoted(cell)} is when consent ends, call it expires; if not, add that"
                )
    for key, places in found.items():
        if len(places) > 1:
            one, other = (quoted(row[place]) for place in places[:2])
            raise UsageError(f"{file}: {one} and {other} could both be the {key} column")
    return {key: places[0] for key, places in found.items()}
