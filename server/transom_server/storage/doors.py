"""Doors. Their rules, settings, visits and audit stay with them while cameras come and go."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Row, select

from transom_protocol.door.policy import DoorSettings
from transom_protocol.errors import InputError
from transom_protocol.names import folded, quoted
from transom_server.storage.database import Database
from transom_server.storage.errors import NotFound
from transom_server.storage.schema import doors

_SETTINGS = TypeAdapter(DoorSettings)


def plain_settings(settings: DoorSettings) -> dict[str, Any]:
    """As JSON has them, and as they are stored."""
    return dict(_SETTINGS.dump_python(settings, mode="json"))


def settings_from(values: Mapping[str, object]) -> DoorSettings:
    try:
        return _SETTINGS.validate_python(values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]}: {problem['msg']}") from None


@dataclass(frozen=True)
class Door:
    id: str
    name: str
    first_name: str
    """What its MQTT topics and Home Assistant ids are made from. A rename leaves it as it is."""
    settings: DoorSettings

    @classmethod
    def of(cls, row: Row[Any]) -> Self:
        """The row ends with the table's columns."""
        values = dict(zip(doors.c.keys(), row[-len(doors.c) :], strict=True))
        return cls(values["id"], values["name"], values["first_name"], settings_from(values))


@dataclass
class Doors:
    _database: Database

    def all(self) -> list[Door]:
        """In order of name."""
        return sorted(map(Door.of, self._database.rows(select(doors))), key=lambda door: folded(door.name))

    def get(self, door_id: str) -> Door:
        for row in self._database.rows(select(doors).where(doors.c.id == door_id)):
            return Door.of(row)
        raise NotFound("there is no such door")

    def find(self, name: str) -> Door | None:
        """Case and spacing do not matter."""
        rows = self._database.rows(select(doors))
        return next((Door.of(row) for row in rows if folded(row.name) == folded(name)), None)

    def named(self, name: str) -> Door:
        if door := self.find(name):
            return door
        raise NotFound(f"no door is called {quoted(name)}")
