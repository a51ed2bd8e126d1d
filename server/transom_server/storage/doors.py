"""A door is a camera's name. Its settings and rules outlast the camera, and pass to a replacement."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection, Row, bindparam, select

from transom_protocol.errors import InputError
from transom_server.storage import names
from transom_server.storage.errors import NotFound
from transom_server.storage.names import quoted
from transom_server.storage.schema import cameras

MAX_COOLDOWN_S = 3600

_PAIRED = select(cameras).where(cameras.c.name == bindparam("name"), cameras.c.revoked_at.is_(None))


class DoorMode(StrEnum):
    """What opens a door. One whose agent has no lock or panel only reports, whatever its mode."""

    REPORT_ONLY = "report_only"
    BADGE_AND_FACE = "badge_and_face"
    FACE_ALONE = "face_alone"


@dataclass(frozen=True)
class DoorSettings:
    mode: DoorMode = DoorMode.BADGE_AND_FACE
    cooldown_s: float = 5.0
    """After a grant, the same person gets no other for this long."""
    alert_picture: bool = False
    """Whether a picture goes out with an alert. It is never stored."""

    def __post_init__(self) -> None:
        if not 0 <= self.cooldown_s <= MAX_COOLDOWN_S:
            raise InputError(f"the cooldown must be from 0 to {MAX_COOLDOWN_S} seconds")

    @classmethod
    def of(cls, row: Row[Any]) -> Self:
        return cls(DoorMode(row.mode), row.cooldown_s, row.alert_picture)


class Door(NamedTuple):
    name: str
    id: str
    """Its camera's."""


def door_named(connection: Connection, name: str) -> Door:
    """Case and spacing do not matter."""
    query = select(cameras.c.name, cameras.c.id)
    if row := connection.execute(query.where(cameras.c.name == name)).first() if name.isprintable() else None:
        return Door(*row)
    for row in connection.execute(query).all():
        if names.folded(row.name) == names.folded(name):
            return Door(*row)
    raise NotFound(f"no camera called {quoted(name)} is paired")


def door_settings(connection: Connection, camera: str) -> DoorSettings:
    """A door whose camera is revoked or unknown only reports."""
    row = connection.execute(_PAIRED, {"name": camera}).first()
    return DoorSettings.of(row) if row else DoorSettings(DoorMode.REPORT_ONLY)


def is_paired(connection: Connection, camera: str) -> bool:
    return connection.scalar(_PAIRED, {"name": camera}) is not None
