"""A consent and its dates, as people type them and as spreadsheets save them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import TypeAlias

from transom_protocol.errors import InputError, UsageError
from transom_server.sheets.table import TIME_OF_DAY, days_in
from transom_server.storage.consent import Consent

Expiry: TypeAlias = datetime | date | str | None
"""A day lasts to its end, and a moment without a zone is in local time."""

DAYS_IN = {"d": 1, "w": 7, "m": 30, "y": 365}
LAST_YEAR = 2200
FIRST_YEAR = 2000
"""A spreadsheet shows an empty date as a day in 1899, 1900, 1904 or 1970."""

_TERM = re.compile(r"(\d{1,5}) ?(d|days?|w|weeks?|months?|y|years?)", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? ?AM)$", re.IGNORECASE)


def consent_from(text: str, expires: Expiry) -> Consent:
    if not isinstance(text, str):
        raise UsageError(f"consent is a text that says how it was given, such as 'form 7'; not {text!r}")
    try:
        return Consent.given(text, expiry_from(expires))
    except InputError as error:
        raise UsageError(str(error)) from error


def expiry_from(expires: Expiry) -> datetime | None:
    if isinstance(expires, datetime):
        return expires.astimezone()
    try:
        return None if expires is None else parse_expiry(str(expires))
    except InputError as error:
        raise UsageError(f"the expiry {error}") from error


def parse_expiry(text: str) -> datetime:
    """A term such as `90d`, an ISO 8601 moment, or a day, which lasts to its end in local time."""
    text = " ".join(text.split())
    with suppress(ValueError, OverflowError):
        if (moment := _moment(text)).year <= LAST_YEAR:
            return moment
    raise InputError(f"{text!r} is not a date or a term: write it as YYYY-MM-DD, or as 90d or 2y")


def is_past_day(text: str) -> bool:
    """Whether it is a date on which something may have been signed, however its day and month are read."""
    days = days_in(TIME_OF_DAY.sub("", text)).values()
    return bool(days) and all(
        date(FIRST_YEAR, 1, 1) <= day <= datetime.now().astimezone().date() for day in days
    )


def _moment(text: str) -> datetime:
    if term := _TERM.fullmatch(text):
        return datetime.now().astimezone() + timedelta(days=int(term[1]) * DAYS_IN[term[2][0].lower()])
    day = _MIDNIGHT.sub("", text)
    if ":" in day:
        return datetime.fromisoformat(day).astimezone()
    return datetime.combine(_day(day), time(23, 59, 59)).astimezone()


def _day(text: str) -> date:
    readings = set(days_in(text).values())
    if len(readings) > 1:
        raise InputError(f"{text!r} could be {' or '.join(sorted(map(str, readings)))}: write it that way")
    return readings.pop() if readings else date.fromisoformat(text)
