"""The visit log as CSV, for spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from transom_server.storage.visits import StoredVisit

COLUMNS = (
    *("id", "started_at", "decided_at", "camera", "outcome", "reason"),
    *("person", "person_id", "score", "allowed", "tailgating", "replayed"),
    *("access", "group", "granted", "badge", "badge_holder", "badge_holder_id", "late"),
)

# A spreadsheet that splits at semicolons, as most of Europe's do, starts a cell after one even inside quotes.
_FORMULA_START = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])")


def sheet_lines(visits: Iterable[StoredVisit]) -> Iterator[str]:
    """Begins with a byte order mark, without which Excel misreads names in other scripts."""
    yield "\ufeff" + _line(COLUMNS)
    for visit in visits:
        fields = visit.event.model_dump(mode="json")
        yield _line(fields[column] for column in COLUMNS)


def _line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(
        _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell for cell in cells
    )
    return line.getvalue()
