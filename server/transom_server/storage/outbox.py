"""Events on their way out, one row for each destination. Any server may deliver any row, at least once."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from transom_server.events.door_event import Event
from transom_server.events.event import VisitEvent
from transom_server.storage.database import Database
from transom_server.storage.people import consenting
from transom_server.storage.schema import now, outbox, people

OUTBOX_TERM = timedelta(days=1)
LONGEST_WAIT = timedelta(minutes=15)
"""No lease, reservation or retry is this long. A row that is due later dates from a clock since put back."""


_EVENT = TypeAdapter[Event](Event)
_LINKS = {"person_id", "badge_holder_id"}


@dataclass(frozen=True)
class Delivery:
    number: int
    event: Event
    attempts: int
    """This one included."""


def enqueue(
    connection: Connection, event: Event, destinations: Collection[str], reserved_for: timedelta
) -> None:
    """For that long, only `claim_reserved` finds the rows."""
    row = {
        **event.model_dump(include=_LINKS),
        "happened_at": event.happened_at,
        "due_at": now() + reserved_for,
        "attempts": 0,
        "event": event.model_dump_json(exclude={"person", "badge_holder"}),
    }
    for destination in destinations:
        connection.execute(insert(outbox), {"destination": destination, **row})


@dataclass
class EventOutbox:
    _database: Database

    def claim(self, destination: str, lease: timedelta) -> Delivery | None:
        """The event that has been due for longest, hidden from other servers until the lease ends."""
        here, due_at = outbox.c.destination == destination, outbox.c.due_at
        due = self._claim(here & (due_at <= now()), lease)
        return due or self._claim(here & (due_at > now() + LONGEST_WAIT), lease)

    def claim_reserved(self, destination: str, event: Event, lease: timedelta) -> Delivery | None:
        """This event, due or not, for the server that queued it."""
        return self._claim(_row_of(destination, event), lease)

    def release(self, destination: str, event: Event) -> None:
        """Make it due now."""
        self._database.write(update(outbox).where(_row_of(destination, event)), {"due_at": now()})

    def count(self, destination: str) -> int:
        """Both counts run along an index, where one join would look up every row's person."""
        here = outbox.c.destination == destination
        suspended = select(people.c.id).where(people.c.expires_at <= now())
        held = select(outbox.c.destination).where(outbox.c.person_id.in_(suspended))
        with self._database.reading():
            return self._database.count(here) - self._database.values(held).count(destination)

    def _claim(self, which: ColumnElement[bool], lease: timedelta) -> Delivery | None:
        person, holder = consenting(outbox.c.person_id), consenting(outbox.c.badge_holder_id)
        due = select(outbox, person.label("person"), holder.label("holder")).where(which, _may_be_told())
        due = due.order_by(outbox.c.due_at).limit(1)
        if not self._database.rows(due):  # Spares an idle worker the write lock.
            return None
        with self._database.writing() as connection:
            row = connection.execute(due.with_for_update(of=outbox, skip_locked=True)).first()
            if row is None:
                return None
            claimed = {"due_at": now() + lease, "attempts": row.attempts + 1}
            connection.execute(update(outbox).where(outbox.c.number == row.number), claimed)
        if isinstance(event := _EVENT.validate_json(row.event), VisitEvent):
            event = event.model_copy(update={"person": row.person, "badge_holder": row.holder})
        return Delivery(row.number, event, row.attempts + 1)

    def done(self, delivery: Delivery) -> None:
        self._database.write(delete(outbox).where(outbox.c.number == delivery.number))

    def retry(self, delivery: Delivery, after: timedelta) -> None:
        row = update(outbox).where(outbox.c.number == delivery.number)
        self._database.write(row, {"due_at": now() + after})

    def expire(self, before: datetime) -> int:
        """Give up on older events. Returns how many."""
        return self._database.write(delete(outbox).where(outbox.c.happened_at < before))


def _may_be_told() -> ColumnElement[bool]:
    """Not about someone whose consent has expired since."""
    return outbox.c.person_id.is_(None) | consenting(outbox.c.person_id).is_not(None)


def _row_of(destination: str, event: Event) -> ColumnElement[bool]:
    same_moment = (outbox.c.destination == destination) & (outbox.c.happened_at == event.happened_at)
    return same_moment & outbox.c.event.contains(f'"id":"{event.id}"', autoescape=True)
