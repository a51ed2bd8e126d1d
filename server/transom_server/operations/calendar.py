"""The site's time zone and its closed days."""

from collections.abc import Collection
from datetime import date, timedelta

from sqlalchemy import delete, select

from transom_protocol.door.policy import Days
from transom_protocol.errors import InputError
from transom_protocol.names import quoted
from transom_server.operations.actor import Actor
from transom_server.storage.audit import Action
from transom_server.storage.calendar import zone_named
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.gallery import Gallery
from transom_server.storage.restrictions import Restricted
from transom_server.storage.schema import closed_days, new_id, site

MAX_DAYS_AT_ONCE = 1000


def set_time_zone(actor: Actor, name: str) -> None:
    key = zone_named(name).key
    with actor.changing() as connection:
        if (old := connection.scalar(select(site.c.time_zone))) != key:
            actor.delete(site)
            actor.insert(site, {"time_zone": key})
            actor.note(Action.TIME_ZONE_SET, old={"time_zone": old}, new={"time_zone": key})
            actor.restrict(Restricted.TIME_ZONE, [None], value=key)


def days_from(first: date, last: date) -> list[date]:
    """Both count."""
    if not 0 <= (last - first).days < MAX_DAYS_AT_ONCE:
        raise InputError(f"from {first} to {last} must be 1 to {MAX_DAYS_AT_ONCE} days")
    return [first + timedelta(days=step) for step in range((last - first).days + 1)]


def close_days(actor: Actor, days: Collection[date], door_id: str | None = None) -> None:
    """At one door, or at all."""
    with actor.changing() as connection:
        require_time_zone(actor.gallery)
        known = connection.scalars(select(closed_days.c.day).where(closed_days.c.door_id == door_id))
        for day in set(days) - set(known):
            actor.insert(closed_days, {"id": (row := new_id()), "day": day, "door_id": door_id})
            actor.note(Action.DAY_CLOSED, row, door_id, new={"day": day})
            actor.restrict(Restricted.CLOSED_DAY, [row], door_id, str(day))


def reopen_days(actor: Actor, days: Collection[date], door_id: str | None = None) -> None:
    with actor.changing() as connection:
        for day in sorted(set(days)):
            same = delete(closed_days).where(closed_days.c.day == day, closed_days.c.door_id == door_id)
            if not (row := connection.scalar(same.returning(closed_days.c.id))):
                place = (
                    f"{quoted(actor.gallery.doors.get(door_id).name)} alone" if door_id else "the whole site"
                )
                raise NotFound(f"{day} is not a closed day of {place}")
            actor.note(Action.DAY_REOPENED, row, door_id, old={"day": day})


def day_columns(gallery: Gallery, days: Days, prefix: str = "") -> dict[str, date | None]:
    """Checked, as they are stored."""
    if days.first and days.last and days.first > days.last:
        raise InputError(f"the first day, {days.first}, is after the last, {days.last}")
    if days:
        require_time_zone(gallery)
    return day_values(days, prefix)


def day_values(days: Days, prefix: str = "") -> dict[str, date | None]:
    return {f"{prefix}first_day": days.first, f"{prefix}last_day": days.last}


def as_interval(days: Days) -> str:
    """As ISO 8601 writes one, with nothing for an open end."""
    return f"{days.first or ''}/{days.last or ''}"


def require_time_zone(gallery: Gallery) -> None:
    """The host's zone is no default: a container's is UTC, and doors would open at the wrong hours."""
    if not gallery.calendar.time_zone():
        raise Conflict("set the site's time zone first, since hours and days are meant in it")
