"""The cameras, each at one door."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

import msgspec
from sqlalchemy import Row, bindparam, func, select, update

from transom_protocol.names import folded, quoted
from transom_server.events.door_event import LiveState
from transom_server.storage.database import Database
from transom_server.storage.doors import Door
from transom_server.storage.errors import NotFound
from transom_server.storage.schema import cameras, doors, now

STATE_HOLDS_FOR = timedelta(minutes=2)
"""Without news of its camera. Only a server that died leaves a state behind."""

_OWN = [column for column in cameras.c if column.name not in ("door_id", "stranger_scores", "door_state")]
_ALL = select(*_OWN, doors).join_from(cameras, doors)
_FIRST_NAMED = _ALL.where(cameras.c.first_name == bindparam("first_name"))


@dataclass(frozen=True)
class Camera:
    door: Door
    id: str
    """Opaque, and new with each pairing."""
    name: str
    first_name: str
    """What its visits know it by. It stays through a rename and passes to a replacement."""
    public_key: str
    paired_at: datetime
    revoked_at: datetime | None
    last_seen_at: datetime | None
    """By any server, as last stored."""
    agent_version: str | None

    @classmethod
    def of(cls, row: Row[Any]) -> Self:
        return cls(Door.of(row), *row[: -len(doors.c)])

    @property
    def revoked(self) -> bool:
        return self.revoked_at is not None


@dataclass
class Cameras:
    _database: Database

    def all(self) -> list[Camera]:
        """In order of name, the revoked among them."""
        return [*map(Camera.of, self._database.rows(_ALL.order_by(cameras.c.name)))]

    def get(self, camera_id: str) -> Camera:
        for row in self._database.rows(_ALL.where(cameras.c.id == camera_id)):
            return Camera.of(row)
        raise NotFound("there is no such camera; it may have been replaced")

    def find(self, name: str) -> Camera | None:
        """Case and spacing do not matter."""
        rows = self._database.rows(_ALL.order_by(cameras.c.name))
        return next((Camera.of(row) for row in rows if folded(row.name) == folded(name)), None)

    def named(self, name: str) -> Camera:
        if camera := self.find(name):
            return camera
        raise NotFound(f"no camera called {quoted(name)} is paired")

    def first_named(self, first_name: str) -> Camera | None:
        return next(map(Camera.of, self._database.rows(_FIRST_NAMED, first_name=first_name)), None)

    def note_seen(self, seen: Collection[tuple[str, datetime, str]]) -> None:
        """For each camera's name: its last heartbeat and its agent's version. Older news changes nothing."""
        known_at = func.coalesce(cameras.c.last_seen_at, cameras.c.paired_at)
        with self._database.writing() as connection:
            for name, at, version in seen:
                news = update(cameras).where(cameras.c.name == name, known_at < at)
                connection.execute(news, {"last_seen_at": at, "agent_version": version})

    def door_states(self) -> dict[str, LiveState]:
        """By door id, for those whose agent reports to any server."""
        query = select(*cameras.c["door_id", "door_state"]).where(
            cameras.c.door_state.is_not(None),
            cameras.c.revoked_at.is_(None),
            cameras.c.last_seen_at > now() - STATE_HOLDS_FOR,
        )
        return {key: msgspec.json.decode(state, type=LiveState) for key, state in self._database.rows(query)}

    def with_door_state(self) -> list[str]:
        return self._database.values(select(cameras.c.name).where(cameras.c.door_state.is_not(None)))

    def keep_door_state(self, name: str, heard_at: datetime, state: LiveState | None) -> None:
        """Unless another server has heard from the camera since."""
        known_at = func.coalesce(cameras.c.last_seen_at, cameras.c.paired_at)
        news = update(cameras).where(cameras.c.name == name, known_at < heard_at + timedelta(seconds=1))
        stored = msgspec.json.encode(state).decode() if state else None
        self._database.write(news, {"last_seen_at": heard_at, "door_state": stored})

    def stranger_scores(self, to_change: Collection[str] = ()) -> dict[str, str | None]:
        """By first name: of every camera, or of those that this transaction is to change."""
        query = select(cameras.c.first_name, cameras.c.stranger_scores).order_by(cameras.c.first_name)
        if to_change:
            query = query.where(cameras.c.first_name.in_(to_change)).with_for_update()
        return dict(self._database.rows(query))

    def keep_stranger_scores(self, by_first_name: Mapping[str, str]) -> None:
        rows = [{"first": name, "stranger_scores": scores} for name, scores in by_first_name.items()]
        if rows:
            with self._database.writing() as connection:
                connection.execute(update(cameras).where(cameras.c.first_name == bindparam("first")), rows)
