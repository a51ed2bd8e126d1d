"""The site's time zone, in which all hours and days are meant, and the days on which it is closed."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from transom_protocol.errors import InputError
from transom_server.storage.audit import Action, note
from transom_server.storage.database import Database
from transom_server.storage.doors import door_named
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.names import quoted
from transom_server.storage.schema import closed_days, new_id, site


@dataclass(frozen=True)
class ClosedDay:
    day: date
    camera: str | None
    """None for every door."""


class Calendar:
    def __init__(self, database: Database) -> None:
        self._database = database

    def time_zone(self) -> ZoneInfo | None:
        with self._database.reading() as connection:
            return time_zone(connection)

    def set_time_zone(self, name: str) -> ZoneInfo:
        key = zone_named(name).key
        with self._database.changing(same_looks=True) as connection:
            if connection.scalar(select(site.c.time_zone)) != key:
                connection.execute(delete(site))
                connection.execute(insert(site), {"time_zone": key})
                note(connection, Action.TIME_ZONE_SET)
        return ZoneInfo(key)

    def closed_days(self) -> list[ClosedDay]:
        """Earliest first."""
        query = select(*closed_days.c["day", "camera"])
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(closed_days.c.day, closed_days.c.camera.nulls_first()))
            return [ClosedDay(*row) for row in rows]

    def close(self, days: Collection[date], camera: str | None = None) -> None:
        """At one door, or at all."""
        with self._database.changing(same_looks=True) as connection:
            require_time_zone(connection)
            door = door_named(connection, camera) if camera is not None else None
            name = door.name if door else None
            known = connection.scalars(select(closed_days.c.day).where(closed_days.c.camera == name))
            for day in set(days) - set(known):
                connection.execute(insert(closed_days), {"id": (row := new_id()), "day": day, "camera": name})
                note(connection, Action.DAY_CLOSED, row, door.id if door else None)

    def reopen(self, days: Collection[date], camera: str | None = None) -> None:
        with self._database.changing(same_looks=True) as connection:
            door = door_named(connection, camera) if camera is not None else None
            for day in sorted(set(days)):
                same = (closed_days.c.day == day) & (closed_days.c.camera == (door.name if door else None))
                if not (row := connection.scalar(select(closed_days.c.id).where(same))):
                    place = f"{quoted(door.name)} alone" if door else "the whole site"
                    raise NotFound(f"{day} is not a closed day of {place}")
                connection.execute(delete(closed_days).where(same))
                note(connection, Action.DAY_REOPENED, row, door.id if door else None)


def zone_named(name: str) -> ZoneInfo:
    if key := _zones().get("_".join(name.casefold().split())):
        return ZoneInfo(key)
    raise InputError(f"{quoted(name)} is not a time zone: give a name like Europe/Berlin")


def time_zone(connection: Connection) -> ZoneInfo | None:
    key = connection.scalar(select(site.c.time_zone))
    return ZoneInfo(key) if key else None


def require_time_zone(connection: Connection) -> None:
    """The host's zone is no default: a container's is UTC, and doors would open at the wrong hours."""
    if not time_zone(connection):
        raise Conflict("set the site's time zone first, since hours and closed days are meant in it")


def is_closed(connection: Connection, camera: str, day: date) -> bool:
    here: ColumnElement[bool] = closed_days.c.camera.is_(None) | (closed_days.c.camera == camera)
    return bool(connection.scalar(select(closed_days.c.id).where(closed_days.c.day == day, here).limit(1)))


@cache
def _zones() -> dict[str, str]:
    return {key.casefold(): key for key in available_timezones() - {"localtime"}}
