"""The log of what happened to the doors. It is kept for as long as the visits are."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select

from transom_protocol.door.state import DoorEventKind
from transom_server.events.door_event import DoorEvent
from transom_server.storage.database import Database, older_than
from transom_server.storage.schema import cameras, door_events, doors

_CAMERA = select(cameras.c.name).where(cameras.c.first_name == door_events.c.camera).scalar_subquery()
_NEWEST_FIRST = select(
    *(column for column in door_events.c if column.name != "camera"),
    func.coalesce(_CAMERA, door_events.c.camera).label("camera"),
    select(doors.c.name).where(doors.c.id == door_events.c.door_id).label("door"),
).order_by(door_events.c.happened_at.desc(), door_events.c.id.desc())


@dataclass
class DoorEvents:
    _database: Database

    def has(self, event_id: str) -> bool:
        return self._database.has(door_events.c.id == event_id)

    def add(self, event: DoorEvent, camera_first_name: str) -> None:
        row = event.model_dump(mode="json", exclude={"version", "door"})
        row |= {"camera": camera_first_name, "happened_at": event.happened_at}
        self._database.insert(door_events, row)

    def page(
        self,
        *,
        door_id: str | None = None,
        kind: DoorEventKind | None = None,
        alert: bool | None = None,
        since: datetime | None = None,
        before: str | None = None,
        limit: int = 100,
    ) -> list[DoorEvent]:
        """Newest first. For the next page, pass the last event's id as `before`."""
        wanted, at = {"door_id": door_id, "kind": kind, "alert": alert}, door_events.c.happened_at
        query = _NEWEST_FIRST.where(
            *(door_events.c[key] == one for key, one in wanted.items() if one is not None)
        )
        if since:
            query = query.where(at >= since)
        if before:
            query = query.where(older_than(before, at))
        return [DoorEvent.model_validate(row._asdict()) for row in self._database.rows(query.limit(limit))]

    def expire(self, before: datetime) -> None:
        self._database.delete_in_turns(door_events.c.id, door_events.c.happened_at < before)
