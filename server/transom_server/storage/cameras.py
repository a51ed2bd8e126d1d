"""The paired cameras, and who is allowed at each."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select, update

from transom_protocol.errors import InputError
from transom_protocol.keys import parse_key
from transom_server.storage import names
from transom_server.storage.audit import Action, Audit, note
from transom_server.storage.database import Database
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.schema import allowed, cameras, new_id, now, people


@dataclass(frozen=True)
class Camera:
    name: str
    id: str
    """Opaque, and new with each pairing."""
    public_key: str
    paired_at: datetime
    revoked_at: datetime | None
    allowed: frozenset[str]
    """People's ids. With none, no one is allowed."""

    @property
    def revoked(self) -> bool:
        return self.revoked_at is not None


def camera_key(typed: str, server_key: bytes | None) -> str:
    """As it is stored. The server's key is shown in the step before, and is easily pasted in its place."""
    if (key := parse_key(typed)) == server_key:
        raise InputError("that is the server's own key: give the one that `transom pair` printed")
    return key.hex()


class Cameras:
    def __init__(self, database: Database, audit: Audit) -> None:
        self._database = database
        self._audit = audit

    def all(self) -> list[Camera]:
        """In order of name, the revoked among them."""
        with self._database.reading() as connection:
            return _read(connection)

    def named(self, name: str) -> Camera:
        with self._database.reading() as connection:
            return _named(connection, name)

    def pair(self, name: str, public_key: str) -> Camera:
        """Pairing twice changes nothing. A revoked camera's successor takes over its name and its list."""
        name = names.clean(name, "camera's name")
        with self._database.changing() as connection:
            known = _read(connection)
            namesake = next((each for each in known if names.folded(each.name) == names.folded(name)), None)
            holder = next((each for each in known if each.public_key == public_key), None)
            if namesake and not namesake.revoked:
                if namesake is holder:
                    return namesake
                raise Conflict(f"another camera is paired as {name!r}: revoke it, or choose another name")
            if holder and holder is not namesake:
                if not holder.revoked:
                    raise Conflict(f"this camera is paired already, as {holder.name!r}")
                connection.execute(delete(cameras).where(cameras.c.id == holder.id))
            row = {"id": new_id(), "public_key": public_key, "paired_at": now(), "revoked_at": None}
            if namesake:
                connection.execute(update(cameras).where(cameras.c.id == namesake.id), row)
            else:
                connection.execute(insert(cameras), {"name": name, **row})
            camera = _named(connection, name)
            note(connection, Action.CAMERA_PAIRED, camera.id)
            return camera

    def revoke(self, name: str) -> Camera:
        with self._database.changing() as connection:
            camera = _named(connection, name)
            if not camera.revoked:
                connection.execute(update(cameras).where(cameras.c.id == camera.id), {"revoked_at": now()})
                note(connection, Action.CAMERA_REVOKED, camera.id)
                self._audit.keep_withdrawn([camera.id])
            return _named(connection, name)

    def allow(self, name: str, person_ids: Collection[str]) -> Camera:
        """Add people to the camera's list."""
        with self._database.changing() as connection:
            camera = _named(connection, name)
            if absent := set(person_ids) - set(connection.scalars(select(people.c.id))):
                raise NotFound(f"no one has the id {min(absent)!r}")
            for person_id in set(person_ids) - camera.allowed:
                connection.execute(insert(allowed), {"camera": camera.name, "person_id": person_id})
            note(connection, Action.ALLOWED_CHANGED, camera.id)
            return _named(connection, name)

    def disallow(self, name: str, person_ids: Collection[str]) -> Camera:
        """Take people off the camera's list."""
        with self._database.changing() as connection:
            camera = _named(connection, name)
            listed = allowed.c.person_id.in_(camera.allowed.intersection(person_ids))
            connection.execute(delete(allowed).where(allowed.c.camera == camera.name, listed))
            note(connection, Action.ALLOWED_CHANGED, camera.id)
            return _named(connection, name)


def is_paired(connection: Connection, camera: str) -> bool:
    valid = select(cameras.c.id).where(cameras.c.name == camera, cameras.c.revoked_at.is_(None))
    return connection.scalar(valid) is not None


def is_listed(connection: Connection, camera: str, person_id: str) -> bool:
    return bool(connection.scalar(select(allowed).filter_by(camera=camera, person_id=person_id)))


def _read(connection: Connection) -> list[Camera]:
    lists = defaultdict(set)
    for camera, person_id in connection.execute(select(allowed)):
        lists[camera].add(person_id)
    rows = connection.execute(select(cameras).order_by(cameras.c.name)).mappings()
    return [Camera(**row, allowed=frozenset(lists[row["name"]])) for row in rows]


def _named(connection: Connection, name: str) -> Camera:
    for camera in _read(connection):
        if names.folded(camera.name) == names.folded(name):
            return camera
    raise NotFound(f"no camera called {name!r} is paired")
