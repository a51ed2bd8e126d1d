"""Closed days from an iCalendar file, as Google, Outlook and Apple export one."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import islice, pairwise
from typing import Any

from transom_protocol.errors import InputError
from transom_protocol.names import folded, quoted
from transom_server.operations.actor import Actor
from transom_server.operations.calendar import MAX_DAYS_AT_ONCE, close_days, days_from, require_time_zone
from transom_server.storage.schema import now
from transom_server.storage.tokens import Role

MAX_BYTES = 2_000_000
MAX_EVENTS = 5000
AHEAD = timedelta(days=3 * 365)
"""An event may recur for ever."""
DAY = timedelta(days=1)
TIMING = "DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID"
WITHIN_A_DAY = "BYHOUR", "BYMINUTE", "BYSECOND", "HOURLY", "MINUTELY", "SECONDLY"


@dataclass(frozen=True, order=True)
class Holiday:
    first: date
    last: date
    name: str


@dataclass(frozen=True)
class HolidayReport:
    holidays: list[Holiday]
    """Earliest first."""
    left_out: list[str]
    """A line about each event to come that closes no day."""
    until: date
    """Later days were not read."""


def import_holidays(
    actor: Actor,
    content: bytes,
    label: str,
    door_id: str | None = None,
    *,
    skip: Collection[str] = (),
    dry_run: bool = False,
) -> HolidayReport:
    """Close the days of each all-day event from today on, but for those named in `skip`."""
    actor.require(Role.ADMIN)
    require_time_zone(actor.gallery)
    zone = actor.gallery.calendar.time_zone()
    today, skipped = now().astimezone(zone).date(), set(map(folded, skip))
    holidays, left_out, seen = set(), {}, set()
    for event in _events(content, label, today):
        name = " ".join(str(event.get("SUMMARY", "")).split())[:200] or "unnamed"
        seen.add(folded(name))
        span = _whole_days(event, zone)
        if why := "skipped" if folded(name) in skipped else _why_not(event, span):
            left_out[name] = f"{quoted(name)} is {why}"
        elif span and span[1] >= today:
            holidays.add(Holiday(max(span[0], today), min(span[1], today + AHEAD), name))
    if unknown := [name for name in skip if folded(name) not in seen]:
        raise InputError(f"{label}: has no event to come called {quoted(unknown[0])}")
    if sum((one.last - one.first).days + 1 for one in holidays) > MAX_DAYS_AT_ONCE:
        raise InputError(f"{label}: would close over {MAX_DAYS_AT_ONCE} days; is it a calendar of holidays?")
    if not dry_run:
        close_days(actor, {day for one in holidays for day in days_from(one.first, one.last)}, door_id)
    return HolidayReport(sorted(holidays), list(left_out.values()), today + AHEAD)


def _events(content: bytes, label: str, today: date) -> list[Any]:
    if len(content) > MAX_BYTES:
        raise InputError(f"{label}: is larger than {MAX_BYTES // 1_000_000} MB")
    try:
        found = list(islice(_occurrences(_text(content, label), today), MAX_EVENTS + 1))
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        raise InputError(f"{label}: cannot be read as a calendar: {str(error)[:200]}") from None
    if len(found) > MAX_EVENTS:
        raise InputError(f"{label}: has over {MAX_EVENTS} events to come; is it a calendar of holidays?")
    if not found:
        raise InputError(f"{label}: has no event from today until {today + AHEAD}")
    return found


def _occurrences(text: str, today: date) -> Iterator[Any]:
    """With their exceptions applied. Event by event, so that the caller can stop at too many."""
    import icalendar  # Slow to import, and seldom needed.
    import recurring_ical_events

    for calendar in icalendar.Calendar.from_ical(text, multiple=True):
        series = defaultdict[str, icalendar.Calendar](icalendar.Calendar)
        for number, event in enumerate(calendar.walk("VEVENT")):
            if "DTSTART" not in event or any(name in TIMING for name, _ in event.errors):
                raise ValueError(f"the event {quoted(str(event.get('SUMMARY', '')))} has no valid days")
            if any(word in str(event.get("RRULE")) for word in WITHIN_A_DAY):
                del event["RRULE"]  # It could recur millions of times, and never as a whole day.
            series[str(event.get("UID", number))].add_component(event)
        for one in series.values():
            yield from recurring_ical_events.of(one).between(today, today + AHEAD)


def _text(content: bytes, label: str) -> str:
    """Only an event's name can be spoilt by an encoding, and only its days matter."""
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = content.decode("utf-16" if is_wide else "utf-8-sig", "replace").strip()
    if not text.upper().startswith("BEGIN:VCALENDAR"):
        raise InputError(f"{label}: is not an .ics calendar; if it is a ZIP file, unpack it first")
    lines = pairwise([*text.splitlines(), ""])  # Only a line that is continued may end in a space.
    return "".join((line if after[:1].isspace() else line.rstrip()) + "\r\n" for line, after in lines)


def _whole_days(event: Any, zone: tzinfo | None) -> tuple[date, date] | None:
    """Its first and last. Outlook may write them from midnight to midnight, in its own zone or in UTC."""
    start, end = event["DTSTART"].dt, event["DTEND"].dt
    if not isinstance(start, datetime):
        return start, max(start, date(end.year, end.month, end.day) - DAY)
    for first, after in ((start, end), (start.astimezone(zone), end.astimezone(zone))):
        if first.time() == after.time() == time.min and first < after:
            return first.date(), after.date() - DAY
    return None


def _why_not(event: Any, span: tuple[date, date] | None) -> str | None:
    if str(event.get("STATUS", "")).upper() == "CANCELLED":
        return "cancelled"
    if str(event.get("DESCRIPTION", "")).startswith("Observance"):  # Google's word for a working day.
        return "only an observance"
    return None if span else "not a whole day"
