"""The paired cameras."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from transom_protocol.errors import InputError
from transom_protocol.keys import parse_key
from transom_server.storage import names
from transom_server.storage.audit import Action, Audit, note
from transom_server.storage.database import Database
from transom_server.storage.doors import DoorMode, DoorSettings, door_named
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.names import quoted
from transom_server.storage.rules import Rules
from transom_server.storage.schema import cameras, new_id, now, visits


@dataclass(frozen=True)
class Camera:
    name: str
    id: str
    """Opaque, and new with each pairing."""
    public_key: str
    paired_at: datetime
    revoked_at: datetime | None
    settings: DoorSettings
    topic_name: str
    """What its MQTT topics and Home Assistant ids are made from. A rename leaves it as it is."""
    last_seen_at: datetime | None
    """By any server, as last stored."""
    agent_version: str | None
    _rules: Rules = field(compare=False, repr=False)

    @property
    def allowed(self) -> frozenset[str]:
        """The ids on its list. Read when asked for, since it grows with the site."""
        return self._rules.listed(self.name)

    @property
    def revoked(self) -> bool:
        return self.revoked_at is not None


def camera_key(typed: str, server_key: bytes | None) -> str:
    """As it is stored. The server's key is shown in the step before, and is easily pasted in its place."""
    if (key := parse_key(typed)) == server_key:
        raise InputError("that is the server's own key: give the one that `transom pair` printed")
    return key.hex()


class Cameras:
    def __init__(self, database: Database, audit: Audit, rules: Rules) -> None:
        self._database = database
        self._audit = audit
        self._rules = rules

    def all(self) -> list[Camera]:
        """In order of name, the revoked among them."""
        with self._database.reading() as connection:
            return self._read(connection)

    def paired(self) -> list[tuple[str, str, bool]]:
        """Each one's name and key, and whether it wants pictures with alerts: all that a server polls."""
        query = select(*cameras.c["name", "public_key", "alert_picture"]).where(
            cameras.c.revoked_at.is_(None)
        )
        with self._database.reading() as connection:
            return sorted(map(tuple, connection.execute(query).all()))

    def named(self, name: str) -> Camera:
        with self._database.reading() as connection:
            return self._named(connection, name)

    def get(self, camera_id: str) -> Camera:
        with self._database.reading() as connection:
            if found := self._read(connection, cameras.c.id == camera_id):
                return found[0]
        raise NotFound("there is no such camera; it may have been replaced")

    def pair(self, name: str, public_key: str) -> Camera:
        """Pairing twice changes nothing. A revoked camera's successor takes over its name and its door."""
        name = names.clean(name, "camera's name")
        with self._database.changing(same_looks=True) as connection:
            known = self._read(connection)
            namesake = next((each for each in known if names.folded(each.name) == names.folded(name)), None)
            holder = next((each for each in known if each.public_key == public_key), None)
            if namesake and not namesake.revoked:
                if namesake is holder:
                    return namesake
                raise Conflict(
                    f"another camera is paired as {quoted(name)}: revoke it, or choose another name"
                )
            if holder and holder is not namesake:
                if not holder.revoked:
                    raise Conflict(f"this camera is paired already, as {quoted(holder.name)}")
                connection.execute(delete(cameras).where(cameras.c.id == holder.id))
            row = {"id": new_id(), "public_key": public_key, "paired_at": now(), "revoked_at": None}
            row |= {"last_seen_at": None, "agent_version": None}
            if namesake:
                connection.execute(update(cameras).where(cameras.c.id == namesake.id), row)
            else:
                is_taken = any(each.topic_name == name for each in known if each is not holder)
                topic_name = f"{name} {row['id']}" if is_taken else None
                connection.execute(insert(cameras), {"name": name, "topic_name": topic_name, **row})
            camera = self._named(connection, name)
            note(connection, Action.CAMERA_PAIRED, camera.id)
            return camera

    def replaced_by(self, name: str) -> Camera | None:
        """The revoked camera whose door one that is paired under this name would take over."""
        revoked = (each for each in self.all() if each.revoked)
        return next((each for each in revoked if names.folded(each.name) == names.folded(name)), None)

    def rename(self, name: str, new_name: str) -> Camera:
        """Its visits, its rules and its topics stay with it."""
        new_name = names.clean(new_name, "camera's name")
        with self._database.changing(same_looks=True) as connection:
            camera = self._named(connection, name)
            for other in self._read(connection, cameras.c.id != camera.id):
                if names.folded(other.name) == names.folded(new_name):
                    which = "a revoked" if other.revoked else "another"
                    raise Conflict(f"{which} camera is called {quoted(other.name)}")
            if new_name != camera.name:
                rename_door(connection, camera.name, new_name)
                note(connection, Action.RENAMED, camera.id)
            return self._named(connection, new_name)

    def note_seen(self, seen: Collection[tuple[str, datetime, str]]) -> None:
        """For each camera's name: its last heartbeat and its agent's version. Older news changes nothing."""
        known_at = func.coalesce(cameras.c.last_seen_at, cameras.c.paired_at)
        with self._database.writing() as connection:
            for name, at, version in seen:
                is_news = (cameras.c.name == name) & (known_at < at)
                connection.execute(
                    update(cameras).where(is_news), {"last_seen_at": at, "agent_version": version}
                )

    def revoke(self, name: str) -> Camera:
        with self._database.changing(same_looks=True) as connection:
            camera = self._named(connection, name)
            if not camera.revoked:
                connection.execute(update(cameras).where(cameras.c.id == camera.id), {"revoked_at": now()})
                note(connection, Action.CAMERA_REVOKED, camera.id)
                self._audit.keep_withdrawn([camera.id])
            return self._named(connection, name)

    def configure(
        self,
        name: str,
        *,
        mode: DoorMode | None = None,
        cooldown_s: float | None = None,
        alert_picture: bool | None = None,
    ) -> Camera:
        """Change those of its door's settings that are given."""
        given: dict[str, Any] = {"mode": mode, "cooldown_s": cooldown_s, "alert_picture": alert_picture}
        with self._database.changing(same_looks=True) as connection:
            camera = self._named(connection, name)
            settings = replace(camera.settings, **{key: new for key, new in given.items() if new is not None})
            if settings != camera.settings:
                row = asdict(settings) | {"mode": DoorMode(settings.mode).value}
                connection.execute(update(cameras).where(cameras.c.id == camera.id), row)
                note(connection, Action.DOOR_CONFIGURED, camera.id)
            return self._named(connection, name)

    def allow(self, name: str, person_ids: Collection[str]) -> Camera:
        """Add people to the camera's list: give each a rule that always holds."""
        self._rules.allow(name, "person", person_ids)
        return self.named(name)

    def disallow(self, name: str, person_ids: Collection[str]) -> Camera:
        self._rules.disallow(name, "person", person_ids)
        return self.named(name)

    def _read(self, connection: Connection, *which: ColumnElement[bool]) -> list[Camera]:
        return [
            Camera(
                row.name,
                row.id,
                row.public_key,
                row.paired_at,
                row.revoked_at,
                DoorSettings.of(row),
                row.topic_name or row.name,
                row.last_seen_at,
                row.agent_version,
                self._rules,
            )
            for row in connection.execute(select(cameras).where(*which).order_by(cameras.c.name))
        ]

    def _named(self, connection: Connection, name: str) -> Camera:
        return self._read(connection, cameras.c.id == door_named(connection, name).id)[0]


def rename_door(connection: Connection, name: str, new_name: str) -> None:
    """Rules follow by their foreign keys. Visits have none, since they outlast their camera."""
    row = {"name": new_name, "topic_name": func.coalesce(cameras.c.topic_name, name)}
    connection.execute(update(cameras).where(cameras.c.name == name).values(row))
    connection.execute(update(visits).where(visits.c.camera == name), {"camera": new_name})
