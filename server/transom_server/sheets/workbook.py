"""The cells of an .xlsx file, as the text that a careful export would give."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Any

from transom_protocol.errors import UsageError

ZIP_MAGIC = b"PK\x03\x04"
MAX_UNPACKED_BYTES = 100_000_000
MAX_CELLS = 5_000_000
EXACT_BELOW = 1e15
"""Excel keeps 15 digits of a number."""


def worksheets(content: bytes, label: object) -> dict[str, list[tuple[int, list[str]]]]:
    """By title, each visible sheet's rows with their numbers."""
    from openpyxl import load_workbook  # Slow to import, and most sheets are CSV.

    try:
        if (
            sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
            > MAX_UNPACKED_BYTES
        ):
            raise UsageError(f"{label}: unpacks to more than {MAX_UNPACKED_BYTES // 1_000_000} MB")
        with warnings.catch_warnings(action="ignore"):  # They are about styles and charts.
            results, formulas = (
                load_workbook(io.BytesIO(content), read_only=True, data_only=only) for only in (True, False)
            )
            return {
                sheet.title: list(_rows(sheet, formulas[sheet.title], label))
                for sheet in results.worksheets
                if sheet.sheet_state == "visible"
            }
    except UsageError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise UsageError(f"{label}: is not an .xlsx workbook, or is a damaged one") from error


def _rows(results: Any, formulas: Any, label: object) -> Iterator[tuple[int, list[str]]]:
    cells = 0
    for sheet in (results, formulas):
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    for line, (row, typed) in enumerate(zip(results.rows, formulas.rows, strict=True), 1):
        if (cells := cells + len(row) + 1) > MAX_CELLS:
            raise UsageError(f"{label}: has more than {MAX_CELLS:,} cells on a sheet")
        for cell, source in zip(row, typed, strict=True):
            if source.data_type == "f" and cell.value is None and cell.data_type != "str":
                raise UsageError(f"{label}, line {line}: a formula has no result; save it from a spreadsheet")
        if row:
            yield line, [_text(cell) for cell in row]


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value)
        case datetime() if value.time() == time():
            return str(value.date())
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case int() | float() if abs(value) >= EXACT_BELOW:
            return f"{value:E}"
        case int() if re.fullmatch("0+", cell.number_format):
            return str(value).zfill(len(cell.number_format))
        case _:
            return str(value)
