"""Each person's first and last visit of each day."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, tzinfo
from itertools import groupby

from transom_protocol import names
from transom_protocol.door.reason import AccessReason
from transom_server.events.event import VisitEvent
from transom_server.recognition.evidence.decision import Outcome
from transom_server.storage.visits import VisitFilter, Visits


@dataclass(frozen=True)
class Passage:
    id: str
    """The visit's."""
    at: datetime
    camera: str
    door: str | None


@dataclass(frozen=True)
class PersonDay:
    day: date
    person: str
    person_id: str
    first: Passage
    last: Passage
    visits: int


def visit_days(visits: Visits, only: VisitFilter, zone: tzinfo | None) -> Iterator[list[PersonDay]]:
    """The newest day first, each in order of name. With no zone, the days are this host's.

    Refusals, replays and visits marked as wrongly named do not count.
    """
    events = (visit.event for visit in visits.every(only) if not (visit.misnamed or visit.event.replayed))
    for day, of_day in groupby(events, lambda event: event.decided_at.astimezone(zone).date()):
        found: dict[str, PersonDay] = {}
        for event in of_day:
            person_id, name = _who_came(event)
            if person_id and name:
                passage = Passage(event.id, event.decided_at, event.camera, event.door)
                later = found.get(person_id) or PersonDay(day, name, person_id, passage, passage, 0)
                found[person_id] = replace(later, first=passage, visits=later.visits + 1)
        if found:
            yield sorted(found.values(), key=lambda one: names.folded(one.person))


def _who_came(event: VisitEvent) -> tuple[str | None, str | None]:
    """A pass counts at the door's own reader. Through the API, anyone may have presented it."""
    was_let_in = event.access.allows if event.access else event.allowed
    if not (was_let_in or event.access is AccessReason.REPORT_ONLY):
        return None, None
    if event.outcome is not Outcome.RECOGNIZED and event.badge == "reader":
        return event.badge_holder_id, event.badge_holder
    return event.person_id, event.person
