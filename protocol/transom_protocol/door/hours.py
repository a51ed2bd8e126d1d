"""Weekly hours by the wall clock, as people write them: `mon-fri 08:00-18:00, sat 09:00-13:00`."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Self

from pydantic_core import CoreSchema, core_schema

from transom_protocol import names
from transom_protocol.errors import InputError
from transom_protocol.names import quoted

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY_MINUTES = 24 * 60
MAX_LENGTH = 1000
EXAMPLE = "mon-fri 08:00-18:00, sat 09:00-13:00"

_DASH = r"\s*[-\u2010-\u2015\u2212]\s*"
_TOKEN = re.compile(
    rf"(?P<first>[a-z]+)(?:{_DASH}(?P<last>[a-z]+))?"
    rf"|(?P<start>[0-9]{{1,2}}(?::[0-9]{{2}})?){_DASH}(?P<end>[0-9]{{1,2}}(?::[0-9]{{2}})?)"
    r"|(?P<other>[^\s,;]+)"
)


@dataclass(frozen=True, order=True)
class Period:
    day: int
    """Monday is 0."""
    start: int
    """Minutes after midnight."""
    end: int
    """The first minute outside. If it is before the start, it is on the next day."""

    def covers(self, minute_of_week: int) -> bool:
        length = (self.end - self.start) % DAY_MINUTES or DAY_MINUTES
        return (minute_of_week - self.day * DAY_MINUTES - self.start) % (7 * DAY_MINUTES) < length


@dataclass(frozen=True)
class Hours:
    periods: frozenset[Period]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Days, then one or more times for them, and so on."""
        periods: set[Period] = set()
        days: list[int] = []
        has_times = False
        try:
            for token in _TOKEN.finditer(names.folded(names.clean(text, "list of hours", MAX_LENGTH))):
                if token["first"]:
                    days = ([] if has_times else days) + _days(token["first"], token["last"])
                    has_times = False
                elif token["other"]:
                    raise ValueError(f"{quoted(token[0])} is neither a day nor a span of time")
                elif not days:
                    raise ValueError(f"{quoted(token[0])} has no days before it")
                else:
                    periods |= {Period(day, *_span(token["start"], token["end"])) for day in days}
                    has_times = True
            if not has_times:
                raise ValueError("they must end with a span of time")
            hours = cls(frozenset(periods))
            if len(str(hours)) > MAX_LENGTH:  # That form is stored, and parsed again at each visit.
                raise ValueError(f"written out day by day, they are longer than {MAX_LENGTH} characters")
        except ValueError as error:
            raise InputError(f"the hours {quoted(text)}: {error}; write them like {EXAMPLE!r}") from None
        return hours

    def cover(self, local: datetime) -> bool:
        """By the clock on the wall: an hour that daylight saving repeats counts both times."""
        minute = local.weekday() * DAY_MINUTES + local.hour * 60 + local.minute
        return any(period.covers(minute) for period in self.periods)

    def __str__(self) -> str:
        spans: defaultdict[int, list[str]] = defaultdict(list)
        for period in sorted(self.periods):
            spans[period.day].append(f"{_clock(period.start)}-{_clock(period.end)}")
        parts = []
        for times, run in groupby(range(len(DAYS)), spans.__getitem__):
            first, *rest = (DAYS[day][:3] for day in run)
            if times:
                parts.append(" ".join(["-".join([first, *rest[-1:]]), *times]))
        return ", ".join(parts)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        """In the API and in the database, they are their text."""
        from_text = core_schema.no_info_after_validator_function(cls.parse, core_schema.str_schema())
        return core_schema.no_info_before_validator_function(
            lambda given: str(given) if isinstance(given, cls) else given,
            from_text,
            serialization=core_schema.to_string_ser_schema(),
        )


def _days(first: str, last: str | None) -> list[int]:
    if (first, last) == ("daily", None):
        return list(range(len(DAYS)))
    start = _day(first)
    return [(start + step) % len(DAYS) for step in range((_day(last or first) - start) % len(DAYS) + 1)]


def _day(word: str) -> int:
    for number, day in enumerate(DAYS):
        if len(word) > 1 and day.startswith(word):
            return number
    raise ValueError(f"{quoted(word)} is not a day, and times are on the 24-hour clock")


def _span(start: str, end: str) -> tuple[int, int]:
    first, last = _minutes(start), _minutes(end) or DAY_MINUTES
    # Other systems write 00:00-00:00 for a day with no hours.
    if first in (_minutes(end), DAY_MINUTES):
        raise ValueError(f"{start}-{end} has no length, and a whole day is 00:00-24:00")
    # 9-5 is far more often a working day than twenty hours.
    if last < first and not re.fullmatch(r"[0-9]{2}:[0-9]{2}", end):
        raise ValueError(f"{start}-{end} ends on the next day, which must be written out, as in 22:00-06:00")
    return first, last


def _minutes(clock: str) -> int:
    hour, _, minute = clock.partition(":")
    minutes = int(hour) * 60 + int(minute or 0)
    if int(minute or 0) > 59 or minutes > DAY_MINUTES:
        raise ValueError(f"{clock} is not a time of day")
    return minutes


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
