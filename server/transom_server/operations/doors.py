"""Doors, their settings and their rules."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import fields

from sqlalchemy import ColumnElement, delete, select, update

from transom_protocol import names
from transom_protocol.door.hours import Hours
from transom_protocol.door.policy import EVERY_DAY, Days, DoorSettings
from transom_protocol.names import quoted
from transom_server.operations.actor import Actor
from transom_server.operations.calendar import day_columns, require_time_zone
from transom_server.operations.door_settings import change_settings
from transom_server.storage.audit import Action
from transom_server.storage.database import batches
from transom_server.storage.doors import Door
from transom_server.storage.errors import Conflict
from transom_server.storage.restrictions import Restricted
from transom_server.storage.rules import SUBJECT, TERMS, Kind
from transom_server.storage.schema import doors, new_id

CONFIGURABLE = {field.name for field in fields(DoorSettings)} - {"hold_until", "locked_down"}


def add_door(actor: Actor, name: str) -> Door:
    """With no camera and no rule."""
    with actor.changing():
        name = _free_name(actor, name, door_id := new_id())
        first_name = unused_first_name(name, (door.first_name for door in actor.gallery.doors.all()))
        actor.insert(doors, {"id": door_id, "name": name, "first_name": first_name})
        actor.note(Action.DOOR_ADDED, door_id)
        return actor.gallery.doors.get(door_id)


def rename_door(actor: Actor, door_id: str, name: str) -> Door:
    """All else stays with it, and its cameras keep their names."""
    with actor.changing():
        if (name := _free_name(actor, name, door_id)) != (old := actor.gallery.doors.get(door_id).name):
            actor.update(doors, door_id, {"name": name})
            actor.note(Action.RENAMED, door_id, old={"name": old}, new={"name": name})
        return actor.gallery.doors.get(door_id)


def delete_door(actor: Actor, door_id: str) -> None:
    """With its rules and its revoked cameras, for good. Its visits stay, under their camera's name."""
    gallery = actor.gallery
    with actor.changing():
        door = gallery.doors.get(door_id)
        for camera in gallery.cameras.all():
            if camera.door.id == door_id and not camera.revoked:
                raise Conflict(
                    f"the camera {quoted(camera.name)} is at {quoted(door.name)}: move or revoke it first"
                )
        actor.note_each(Action.ACCESS_LOST, [rule.id for rule in gallery.rules.at(door_id)], door_id)
        actor.delete(doors, doors.c.id == door_id)
        actor.note(Action.DOOR_DELETED, door_id, old={"name": door.name})
        actor.withdraw([door_id])


def configure_door(actor: Actor, door_id: str, **changes: object) -> Door:
    """Change those of its settings that are given. A hold and a lockdown are commands."""
    assert changes.keys() <= CONFIGURABLE
    with actor.changing():
        return change_settings(actor, actor.gallery.doors.get(door_id), Action.DOOR_CONFIGURED, changes)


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
                actor.insert(table, *({"door_id": door_id, subject.name: one, **terms} for one in new))
                actor.note_each(Action.ACCESS_GAINED, new, door_id, new=terms)


def disallow(actor: Actor, door_id: str, kind: Kind, ids: Collection[str]) -> None:
    """A person keeps what their groups give them."""
    subject = SUBJECT[kind]
    with actor.changing():
        actor.gallery.doors.get(door_id)
        for batch in batches(ids):
            remove_rules(actor, kind, subject.table.c.door_id == door_id, subject.in_(batch))


def remove_rules(actor: Actor, kind: Kind, *which: ColumnElement[bool]) -> None:
    subject, table, lost = SUBJECT[kind], SUBJECT[kind].table, defaultdict(list)
    with actor.changing() as connection:
        removal = delete(table).where(*which).returning(subject, table.c.door_id, *table.c[TERMS])
        for one, door_id, *old in connection.execute(removal).all():
            actor.note(Action.ACCESS_LOST, one, door_id, old=dict(zip(TERMS, old, strict=True)))
            lost[door_id].append(one)
        for door_id, ids in lost.items():
            actor.restrict(Restricted.RULE, ids, door_id)


def unused_first_name(name: str, taken: Iterable[str]) -> str:
    """Another may have had this name before it was renamed."""
    return f"{name} {new_id()}" if name in taken else name


def _free_name(actor: Actor, name: str, door_id: str) -> str:
    name = names.clean(name, "door's name")
    if (namesake := actor.gallery.doors.find(name)) and namesake.id != door_id:
        raise Conflict(f"another door is called {quoted(namesake.name)}")
    return name
