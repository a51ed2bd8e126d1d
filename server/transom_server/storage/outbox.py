"""Events on their way out, one row for each destination. Any server may deliver any row, at least once."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, insert, select, update

from transom_server.events import VisitEvent
from transom_server.storage.database import Database
from transom_server.storage.schema import now, outbox, people


@dataclass(frozen=True)
class Delivery:
    number: int
    event: VisitEvent
    attempts: int
    """This one included."""


def enqueue(connection: Connection, event: VisitEvent, destinations: Collection[str]) -> None:
    row = {
        "person_id": event.person_id,
        "happened_at": event.decided_at,
        "due_at": now(),
        "attempts": 0,
        "event": event.model_dump_json(exclude={"person"}),
    }
    for destination in destinations:
        connection.execute(insert(outbox), {"destination": destination, **row})


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def claim(self, destination: str, lease: timedelta, fresh_since: datetime) -> Delivery | None:
        """The next event that is due, hidden from other servers until the lease ends.

        Fresh events come first, so that someone at the door never waits behind a backlog.
        """
        due = (
            select(outbox, people.c.name)
            .outerjoin(people)
            .where(outbox.c.destination == destination, outbox.c.due_at <= now())
            .where(outbox.c.person_id.is_(None) | (people.c.expires_at > now()))
            .limit(1)
        )
        with self._database.reading() as connection:
            if connection.execute(due).first() is None:
                return None
        due = due.order_by(outbox.c.happened_at < fresh_since, outbox.c.number)
        with self._database.writing() as connection:
            row = connection.execute(due.with_for_update(of=outbox, skip_locked=True)).first()
            if row is None:
                return None
            claimed = {"due_at": now() + lease, "attempts": row.attempts + 1}
            connection.execute(update(outbox).where(outbox.c.number == row.number), claimed)
        event = VisitEvent.model_validate_json(row.event).model_copy(update={"person": row.name})
        return Delivery(row.number, event, row.attempts + 1)

    def done(self, delivery: Delivery) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(outbox).where(outbox.c.number == delivery.number))

    def retry(self, delivery: Delivery, after: timedelta) -> None:
        with self._database.writing() as connection:
            connection.execute(
                update(outbox).where(outbox.c.number == delivery.number), {"due_at": now() + after}
            )

    def expire(self, before: datetime) -> int:
        """Give up on older events. Returns how many."""
        with self._database.writing() as connection:
            return connection.execute(delete(outbox).where(outbox.c.happened_at < before)).rowcount
