"""Lines of CSV in which a spreadsheet takes no text for a formula."""

import csv
import io
import re
from collections.abc import Iterable

# A spreadsheet that splits at semicolons, as most of Europe's do, starts a cell after one even inside quotes.
_FORMULA_START = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])")


def heading_line(columns: Iterable[str]) -> str:
    """Begins with a byte order mark, without which Excel misreads names in other scripts."""
    return "\ufeff" + sheet_line(columns)


def sheet_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(
        _FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell for cell in cells
    )
    return line.getvalue()
