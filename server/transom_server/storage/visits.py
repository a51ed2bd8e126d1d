"""The visit log: outcomes and scores, never a crop or a template."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, RowMapping, delete, insert, literal, select, tuple_

from transom_server.events.event import VisitEvent, finite
from transom_server.evidence.decision import Decision, Outcome, Step
from transom_server.storage.database import Database
from transom_server.storage.errors import NotFound
from transom_server.storage.people import consenting
from transom_server.storage.schema import Serial, visits

EXPIRY_BATCH = 2000
READ_BATCH = 500


@dataclass(frozen=True)
class StoredVisit:
    number: int
    """The cursor for paging. Of two visits at one moment, the later stored has the higher."""
    event: VisitEvent
    faces: int
    threshold: float | None
    trail: tuple[Step, ...]


@dataclass(frozen=True)
class VisitFilter:
    camera: str | None = None
    person_id: str | None = None
    outcome: Outcome | None = None
    since: datetime | None = None
    until: datetime | None = None
    badge_holder_id: str | None = None


def is_logged(connection: Connection, visit_id: str) -> bool:
    return connection.scalar(select(visits.c.id).where(visits.c.id == visit_id)) is not None


def log_visit(connection: Connection, event: VisitEvent, decision: Decision) -> None:
    row = event.model_dump(exclude={"version", "person", "badge_holder"}) | {
        "outcome": event.outcome.value,
        "access": event.access.value if event.access else None,
        "faces": decision.faces,
        "threshold": finite(decision.threshold),
        "trail": json.dumps([(step.time_s, dict(step.evidence)) for step in decision.trail], default=float),
    }
    connection.execute(insert(visits), row)


class Visits:
    def __init__(self, database: Database) -> None:
        self._database = database

    def page(
        self, only: VisitFilter | None = None, *, before: int | None = None, limit: int | None = 100
    ) -> list[StoredVisit]:
        """Newest first. For the next page, pass the last visit's `number` as `before`."""
        only = only or VisitFilter()
        equal = {"camera": only.camera, "person_id": only.person_id, "outcome": only.outcome}
        equal["badge_holder_id"] = only.badge_holder_id
        conditions = [visits.c[column] == str(value) for column, value in equal.items() if value is not None]
        if only.since:
            conditions.append(visits.c.decided_at >= only.since)
        if only.until:
            conditions.append(visits.c.decided_at < only.until)
        if before is not None:
            last = visits.alias()
            decided_at = select(last.c.decided_at).where(last.c.number == before).scalar_subquery()
            conditions.append(
                tuple_(visits.c.decided_at, visits.c.number) < tuple_(decided_at, literal(before, Serial))
            )
        return self._read(conditions, limit)

    def every(self, only: VisitFilter | None = None) -> Iterator[StoredVisit]:
        """Newest first, in short reads, so that a slow consumer cannot hold up an erasure."""
        before = None
        while batch := self.page(only, before=before, limit=READ_BATCH):
            yield from batch
            before = batch[-1].number

    def get(self, visit_id: str) -> StoredVisit:
        if found := self._read([visits.c.id == visit_id], 1):
            return found[0]
        raise NotFound(f"no visit has the id {visit_id!r}")

    def expire(self, before: datetime) -> None:
        """Delete older visits, in batches so that new ones are not kept waiting."""
        batch = select(visits.c.number).where(visits.c.decided_at < before).limit(EXPIRY_BATCH)
        deleted = EXPIRY_BATCH
        while deleted == EXPIRY_BATCH:
            with self._database.writing() as connection:
                deleted = connection.execute(delete(visits).where(visits.c.number.in_(batch))).rowcount

    def _read(self, conditions: Sequence[ColumnElement[bool]], limit: int | None) -> list[StoredVisit]:
        query = select(
            visits,
            consenting(visits.c.person_id).label("person"),
            consenting(visits.c.badge_holder_id).label("badge_holder"),
        ).where(*conditions)
        newest_first = visits.c.decided_at.desc(), visits.c.number.desc()
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(*newest_first).limit(limit)).mappings()
            return [_stored(row) for row in rows]


def _stored(row: RowMapping) -> StoredVisit:
    trail = tuple(Step(time_s, evidence) for time_s, evidence in json.loads(row["trail"]))
    event = VisitEvent.model_validate(dict(row))
    return StoredVisit(row["number"], event, row["faces"], row["threshold"], trail)
