"""The visit log: outcomes and scores, never a crop or a template."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, bindparam, false, func, literal, select, tuple_

from transom_server.events.event import VisitEvent, finite
from transom_server.recognition.evidence.decision import Decision, Outcome, Step
from transom_server.storage.database import Database
from transom_server.storage.errors import NotFound
from transom_server.storage.people import consenting
from transom_server.storage.schema import Serial, UtcDateTime, cameras, doors, visits

EXPIRY_BATCH = 2000
READ_BATCH = 500

_WITH_ID = select(visits.c.id).where(visits.c.id == bindparam("id"))


@dataclass(frozen=True)
class StoredVisit:
    number: int
    """The cursor for paging. Of two visits at one moment, the later stored has the higher."""
    event: VisitEvent
    faces: int
    threshold: float | None
    trail: tuple[Step, ...]
    misnamed: bool
    """An admin has marked it as wrongly named."""


@dataclass(frozen=True)
class VisitFilter:
    camera: str | None = None
    """Its `first_name`."""
    person_id: str | None = None
    """Who was recognised, or whose badge was presented."""
    outcome: Outcome | None = None
    since: datetime | None = None
    until: datetime | None = None
    badge_holder_id: str | None = None
    allowed: bool | None = None
    misnamed: bool | None = None
    door_id: str | None = None


@dataclass
class Visits:
    _database: Database

    def has(self, visit_id: str) -> bool:
        return bool(self._database.rows(_WITH_ID, id=visit_id))

    def add(self, event: VisitEvent, decision: Decision, camera_first_name: str) -> None:
        row = event.model_dump(exclude={"version", "door", "person", "badge_holder"}) | {
            "camera": camera_first_name,
            "outcome": event.outcome.value,
            "access": event.access.value if event.access else None,
            "faces": decision.faces,
            "threshold": finite(decision.threshold),
            "trail": json.dumps(
                [(step.time_s, dict(step.evidence)) for step in decision.trail], default=float
            ),
        }
        self._database.insert(visits, row)

    def page(
        self, only: VisitFilter | None = None, *, before: int | None = None, limit: int | None = 100
    ) -> list[StoredVisit]:
        """Newest first. For the next page, pass the last visit's `number` as `before`."""
        only = only or VisitFilter()
        found = self._page(only, before, limit)
        if not only.person_id:
            return found
        # Apart, each runs along an index.
        found += self._page(replace(only, person_id=None, badge_holder_id=only.person_id), before, limit)
        by_place = {(visit.event.decided_at, visit.number): visit for visit in found}
        return [by_place[place] for place in sorted(by_place, reverse=True)[:limit]]

    def _page(self, only: VisitFilter, before: int | None, limit: int | None) -> list[StoredVisit]:
        conditions = _equalities(only)
        if only.since:
            conditions.append(visits.c.decided_at >= only.since)
        if before is not None:
            last_at = self._database.value(select(visits.c.decided_at).where(visits.c.number == before))
            if not last_at:  # It has expired, and so has every older one.
                return []
        # SQLite seeks by only one upper bound, so it is given the nearer.
        if before is not None and not (only.until and only.until <= last_at):
            cursor = tuple_(literal(last_at, UtcDateTime), literal(before, Serial))
            conditions.append(tuple_(visits.c.decided_at, visits.c.number) < cursor)
        elif only.until:
            conditions.append(visits.c.decided_at < only.until)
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
        raise NotFound("there is no such visit; it may be too old to be kept")

    def count_misnamed(self) -> int:
        return self._database.count(*_equalities(VisitFilter(misnamed=True)))

    def expire(self, before: datetime) -> None:
        self._database.delete_in_turns(visits.c.number, visits.c.decided_at < before, EXPIRY_BATCH)

    def _read(self, conditions: Sequence[ColumnElement[bool]], limit: int | None) -> list[StoredVisit]:
        query = select(
            visits,
            select(cameras.c.name).where(cameras.c.first_name == visits.c.camera).label("camera_name"),
            select(doors.c.name).where(doors.c.id == visits.c.door_id).label("door"),
            consenting(visits.c.person_id).label("person"),
            consenting(visits.c.badge_holder_id).label("badge_holder"),
        ).where(*conditions)
        newest_first = visits.c.decided_at.desc(), visits.c.number.desc()
        return [
            _stored(row._asdict()) for row in self._database.rows(query.order_by(*newest_first).limit(limit))
        ]


def _equalities(only: VisitFilter) -> list[ColumnElement[bool]]:
    """Only the one that fewest visits meet may use its index: SQLite has no statistics to choose by."""
    is_usual = {
        "misnamed": not only.misnamed,
        "person_id": False,
        "badge_holder_id": False,
        "outcome": only.outcome is Outcome.RECOGNIZED,
        "allowed": bool(only.allowed),
        "camera": False,
        "door_id": False,
    }
    wanted = {column: getattr(only, column) for column in sorted(is_usual, key=is_usual.__getitem__)}
    tests = [
        visits.c[column] == literal(value, visits.c[column].type)
        for column, value in wanted.items()
        if value is not None
    ]
    return [*tests[:1], *(func.coalesce(test, false()) for test in tests[1:])]


def _stored(row: dict[str, Any]) -> StoredVisit:
    trail = tuple(Step(time_s, evidence) for time_s, evidence in json.loads(row["trail"]))
    event = VisitEvent.model_validate(row | {"camera": row["camera_name"] or row["camera"]})
    return StoredVisit(row["number"], event, row["faces"], row["threshold"], trail, row["misnamed"])
