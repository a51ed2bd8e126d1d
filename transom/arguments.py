"""The library's arguments, from the plain forms in which callers may write them."""

from collections.abc import Iterable
from datetime import date
from enum import StrEnum
from typing import TypeAlias, TypeVar

from transom_protocol.door.policy import EVERY_DAY, Days
from transom_protocol.errors import InputError, UsageError
from transom_server.operations.calendar import days_from

E = TypeVar("E", bound=StrEnum)

Day: TypeAlias = date | str | None
"""A first or last day. None leaves it as it is, and an empty text removes it."""


def listed(names: Iterable[str]) -> list[str]:
    """A text alone is one name."""
    return [names] if isinstance(names, str) else list(names)


def one_of(kind: type[E], what: str, text: str) -> E:
    if text not in [*kind]:
        raise UsageError(f"the {what} must be one of {', '.join(kind)}; not {text!r}")
    return kind(text)


def days_between(first: Day, last: Day, before: Days = EVERY_DAY) -> Days:
    ends = ((first, before.first), (last, before.last))
    return Days(*(old if new is None else _day(new) if new else None for new, old in ends))


def each_day(days: Iterable[date | str]) -> list[date]:
    """`FIRST..LAST` is a range."""
    ranges = (str(one).partition("..") for one in days)
    return [
        day for first, dots, last in ranges for day in days_from(_day(first), _day(last if dots else first))
    ]


def _day(day: date | str) -> date:
    try:
        return date.fromisoformat(str(day).strip())
    except ValueError:
        raise InputError(f"{str(day)!r} is not a day: write it as YYYY-MM-DD") from None
