"""The site's time zone, in which all hours and days are meant, and the days on which it is closed."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from sqlalchemy import select

from transom_protocol.errors import InputError
from transom_protocol.names import quoted
from transom_server.storage.database import Database
from transom_server.storage.schema import closed_days, doors, site


@dataclass(frozen=True)
class ClosedDay:
    day: date
    door: str | None
    """Its name. None for every door."""


@dataclass
class Calendar:
    _database: Database

    def time_zone(self) -> ZoneInfo | None:
        return next(map(ZoneInfo, self._database.values(select(site.c.time_zone))), None)

    def closed_days(self) -> list[ClosedDay]:
        """Earliest first."""
        query = select(closed_days.c.day, doors.c.name).outerjoin_from(closed_days, doors)
        rows = self._database.rows(query.order_by(closed_days.c.day, doors.c.name.nulls_first()))
        return [ClosedDay(*row) for row in rows]


def zone_named(name: str) -> ZoneInfo:
    if key := _zones().get("_".join(name.casefold().split())):
        return ZoneInfo(key)
    raise InputError(f"{quoted(name)} is not a time zone: give a name like Europe/Berlin")


def zone_warning(zone: ZoneInfo | None) -> str | None:
    """Such a name sounds like a place's time, and is right for only half of the year in most of them."""
    if zone and re.fullmatch(r"(Etc/)?([EMH]ST|GMT.*|Greenwich)", zone.key):
        return (
            f"{zone.key} has no summer time, so hours may be an hour off for half of the year: "
            "name a city, as in America/New_York or Europe/London"
        )
    return None


@cache
def _zones() -> dict[str, str]:
    return {key.casefold(): key for key in available_timezones() - {"localtime"}}
