"""Doors, their settings and their rules."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import delete, insert, select, update

from transom_protocol import names
from transom_protocol.door.hours import Hours
from transom_protocol.door.machine import admission
from transom_protocol.door.policy import EVERY_DAY, Days, DoorMode, Permission
from transom_protocol.door.reason import AccessReason
from transom_protocol.names import quoted
from transom_server.operations.actor import Actor
from transom_server.operations.calendar import day_columns, require_time_zone
from transom_server.storage.audit import Action
from transom_server.storage.database import batches
from transom_server.storage.doors import Door
from transom_server.storage.errors import Conflict
from transom_server.storage.gallery import Gallery
from transom_server.storage.restrictions import Restricted
from transom_server.storage.rules import SUBJECT, TERMS, Kind
from transom_server.storage.schema import doors, new_id, now


@dataclass(frozen=True)
class Standing:
    """What the rules say about one person at one door."""

    door: str
    door_id: str
    person: str
    person_id: str
    allowed: bool
    access: AccessReason
    group: str | None


def add_door(actor: Actor, name: str) -> Door:
    """With no camera and no rule."""
    with actor.changing() as connection:
        name = _free_name(actor, name, door_id := new_id())
        first_name = unused_first_name(name, (door.first_name for door in actor.gallery.doors.all()))
        connection.execute(insert(doors), {"id": door_id, "name": name, "first_name": first_name})
        actor.note(Action.DOOR_ADDED, door_id)
        return actor.gallery.doors.get(door_id)


def rename_door(actor: Actor, door_id: str, name: str) -> Door:
    """All else stays with it, and its cameras keep their names."""
    with actor.changing() as connection:
        if (name := _free_name(actor, name, door_id)) != (old := actor.gallery.doors.get(door_id).name):
            connection.execute(update(doors).where(doors.c.id == door_id), {"name": name})
            actor.note(Action.RENAMED, door_id, old={"name": old}, new={"name": name})
        return actor.gallery.doors.get(door_id)


def delete_door(actor: Actor, door_id: str) -> None:
    """With its rules and its revoked cameras, for good. Its visits stay, under their camera's name."""
    gallery = actor.gallery
    with actor.changing() as connection:
        door = gallery.doors.get(door_id)
        for camera in gallery.cameras.all():
            if camera.door.id == door_id and not camera.revoked:
                raise Conflict(
                    f"the camera {quoted(camera.name)} is at {quoted(door.name)}: move or revoke it first"
                )
        actor.note_each(Action.ACCESS_LOST, [rule.id for rule in gallery.rules.at(door_id)], door_id)
        connection.execute(delete(doors).where(doors.c.id == door_id))
        actor.note(Action.DOOR_DELETED, door_id, old={"name": door.name})
        actor.withdraw([door_id])


def configure_door(
    actor: Actor,
    door_id: str,
    *,
    mode: DoorMode | None = None,
    cooldown_s: float | None = None,
    alert_picture: bool | None = None,
) -> Door:
    """Change those of its settings that are given."""
    given: dict[str, Any] = {"mode": mode, "cooldown_s": cooldown_s, "alert_picture": alert_picture}
    with actor.changing() as connection:
        door = actor.gallery.doors.get(door_id)
        settings = replace(door.settings, **{key: new for key, new in given.items() if new is not None})
        if settings != door.settings:
            row = {key: getattr(settings, key) for key in given} | {"mode": settings.mode.value}
            connection.execute(update(doors).where(doors.c.id == door_id), row)
            actor.note(Action.DOOR_CONFIGURED, door_id)
        if settings.mode is not door.settings.mode:
            actor.restrict(Restricted.MODE, [door_id], value=settings.mode.value)
        return replace(door, settings=settings)


def allow(
    actor: Actor,
    door_id: str,
    kind: Kind,
    ids: Collection[str],
    hours: Hours | None = None,
    *,
    on_closed_days: bool = False,
    days: Days = EVERY_DAY,
) -> None:
    """Replaces any rule that they have at this door."""
    gallery, subject, table = actor.gallery, SUBJECT[kind], SUBJECT[kind].table
    terms = {
        "hours": str(hours) if hours else None,
        "on_closed_days": bool(hours) and on_closed_days,
        **day_columns(gallery, days),
    }
    with actor.changing() as connection:
        gallery.doors.get(door_id)
        gallery.people.require(ids if kind == "person" else ())
        for group_id in ids if kind == "group" else ():
            gallery.groups.get(group_id)
        if hours:
            require_time_zone(gallery)
        for batch in batches(set(ids)):
            theirs = (table.c.door_id == door_id) & subject.in_(batch)
            rows = connection.execute(select(subject, *table.c[tuple(terms)]).where(theirs))
            before = {one: dict(zip(terms, old, strict=True)) for one, *old in rows}
            if changed := [one for one, old in before.items() if old != terms]:
                connection.execute(update(table).where(theirs), terms)
                for one in changed:
                    actor.note(Action.HOURS_CHANGED, one, door_id, old=before[one], new=terms)
                actor.restrict(Restricted.RULE, changed, door_id)
            if new := set(batch) - before.keys():
                connection.execute(
                    insert(table), [{"door_id": door_id, subject.name: one, **terms} for one in new]
                )
                actor.note_each(Action.ACCESS_GAINED, new, door_id, new=terms)


def disallow(actor: Actor, door_id: str, kind: Kind, ids: Collection[str]) -> None:
    """A person keeps what their groups give them."""
    subject = SUBJECT[kind]
    with actor.changing() as connection:
        actor.gallery.doors.get(door_id)
        for batch in batches(ids):
            theirs = delete(subject.table).where(subject.table.c.door_id == door_id, subject.in_(batch))
            lost = connection.execute(theirs.returning(subject, *subject.table.c[TERMS])).all()
            for one, *old in lost:
                actor.note(Action.ACCESS_LOST, one, door_id, old=dict(zip(TERMS, old, strict=True)))
            actor.restrict(Restricted.RULE, [row[0] for row in lost], door_id)


def check_access(gallery: Gallery, door_id: str, person_id: str, at: datetime | None = None) -> Permission:
    """What today's rules say, now or at another moment. One with no zone is in the site's."""
    gallery.people.require([person_id])
    return _check(gallery, gallery.doors.get(door_id), person_id, at)


def access_at_door(gallery: Gallery, door_id: str, at: datetime | None = None) -> list[Standing]:
    """For everyone with a rule there, their own or a group's, in order of name."""
    with gallery.database.reading():
        door, found = gallery.doors.get(door_id), gallery.rules.people_at(door_id)
        return [_standing(gallery, door, *person, at) for person in found.items()]


def access_of_person(gallery: Gallery, person_id: str, at: datetime | None = None) -> list[Standing]:
    """At each door where they have a rule, their own or a group's, in order of name."""
    with gallery.database.reading():
        name, theirs = gallery.people.get(person_id).name, gallery.rules.of_person(person_id)
        found = map(gallery.doors.get, dict.fromkeys(rule.door_id for rule in theirs))
        return [_standing(gallery, door, person_id, name, at) for door in found]


def unused_first_name(name: str, taken: Iterable[str]) -> str:
    """Another may have had this name before it was renamed."""
    return f"{name} {new_id()}" if name in taken else name


def _check(gallery: Gallery, door: Door, person_id: str, at: datetime | None) -> Permission:
    at = at or now()
    if not at.tzinfo:
        at = at.replace(tzinfo=gallery.calendar.time_zone())
    policy = gallery.policies.at(door, person_id).as_of(at)
    permission = admission(policy, person_id, at, withholds_badge=False)
    if not permission.allowed or (person := policy.people[person_id]).has_face:
        return permission
    if not person.badge_only:
        return Permission(AccessReason.NOT_ENROLLED)
    return permission if person.badges else Permission(AccessReason.BADGE_NEEDED)


def _standing(gallery: Gallery, door: Door, person_id: str, name: str, at: datetime | None) -> Standing:
    found = _check(gallery, door, person_id, at)
    return Standing(door.name, door.id, name, person_id, found.allowed, found.reason, found.group)


def _free_name(actor: Actor, name: str, door_id: str) -> str:
    name = names.clean(name, "door's name")
    if (namesake := actor.gallery.doors.find(name)) and namesake.id != door_id:
        raise Conflict(f"another door is called {quoted(namesake.name)}")
    return name
