"""Doors, their settings and their rules."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from datetime import datetime
from functools import reduce
from operator import or_

from sqlalchemy import delete, select, update

from transom_protocol import names
from transom_protocol.door.hours import Hours
from transom_protocol.door.machine import admission
from transom_protocol.door.policy import (
    EVERY_DAY,
    Days,
    DoorMode,
    DoorSettings,
    Factor,
    Permission,
    Person,
    Policy,
)
from transom_protocol.door.reason import AccessReason
from transom_protocol.names import quoted
from transom_server.operations.actor import Actor
from transom_server.operations.calendar import day_columns, require_time_zone
from transom_server.operations.door_settings import change_settings
from transom_server.storage.audit import Action
from transom_server.storage.database import batches
from transom_server.storage.doors import Door
from transom_server.storage.errors import Conflict
from transom_server.storage.gallery import Gallery
from transom_server.storage.restrictions import Restricted
from transom_server.storage.rules import SUBJECT, TERMS, Kind
from transom_server.storage.schema import doors, new_id, now

CONFIGURABLE = {field.name for field in fields(DoorSettings)} - {"hold_until", "locked_down"}


@dataclass(frozen=True)
class Unready:
    """Someone whom a door would turn away in another mode."""

    person: str
    person_id: str
    lacks: tuple[str, ...]
    """Any of `badge`, `face` and `pin`."""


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
    with_pass: bool
    """The door would ask for a face, but takes their badge-only pass for it."""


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
    return change_settings(actor, door_id, Action.DOOR_CONFIGURED, changes)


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
    at = _moment(gallery, at)
    return _check(_as_of(gallery.policies.at(gallery.doors.get(door_id), person_id), at), person_id, at)


def access_at_door(gallery: Gallery, door_id: str, at: datetime | None = None) -> list[Standing]:
    """For everyone with a rule there, their own or a group's, in order of name."""
    with gallery.database.reading():
        door, found = gallery.doors.get(door_id), gallery.rules.people_at(door_id)
        return [*_standings(door, gallery.policies.whole(door), found, _moment(gallery, at))]


def access_of_person(gallery: Gallery, person_id: str, at: datetime | None = None) -> list[Standing]:
    """At each door where they have a rule, their own or a group's, in order of name."""
    with gallery.database.reading():
        name, theirs = gallery.people.get(person_id).name, gallery.rules.of_person(person_id)
        found = map(gallery.doors.get, dict.fromkeys(rule.door_id for rule in theirs))
        whom, at = {person_id: name}, _moment(gallery, at)
        return [
            one for door in found for one in _standings(door, gallery.policies.at(door, person_id), whom, at)
        ]


def left_to_enrol(gallery: Gallery, door_id: str, mode: DoorMode) -> list[Unready]:
    """Those with a rule there who lack something that the mode asks for. Leavers do not count."""
    with gallery.database.reading():
        policy = gallery.policies.whole(gallery.doors.get(door_id)).as_of(at := now())
        named = gallery.rules.people_at(door_id)
    today = at.astimezone(policy.zone).date()
    return [
        Unready(name, person_id, tuple(str(factor.name).lower() for factor in lacking))
        for person_id, name in named.items()
        if not (person := policy.people[person_id]).suspended
        and (person.days.last or today) >= today
        and (lacking := _lacking(person, mode.factors))
    ]


def unused_first_name(name: str, taken: Iterable[str]) -> str:
    """Another may have had this name before it was renamed."""
    return f"{name} {new_id()}" if name in taken else name


def _moment(gallery: Gallery, at: datetime | None) -> datetime:
    return at.replace(tzinfo=at.tzinfo or gallery.calendar.time_zone()) if at else now()


def _as_of(policy: Policy, at: datetime) -> Policy:
    """A consent that holds today is taken to have been renewed by then."""
    people = {key: replace(person, expires_at=None) for key, person in policy.people.items()}
    return replace(policy, people=people).as_of(at)


def _check(policy: Policy, person_id: str, at: datetime) -> Permission:
    """The policy is as of that moment. Where a face is asked for, it is enough for a door with no lock."""
    permission, factors = admission(policy, person_id, at, withholds_badge=False), policy.factors(at)
    if not permission.allowed:
        return permission
    lacking = _lacking(person := policy.people[person_id], factors)
    if Factor.FACE in lacking:
        return Permission(AccessReason.NOT_ENROLLED)
    if Factor.BADGE in lacking and not (Factor.FACE in factors and person.has_face):
        return Permission(AccessReason.BADGE_NEEDED)
    return Permission(AccessReason.PIN_NEEDED) if Factor.PIN in lacking else permission


def _lacking(person: Person, asked: Factor) -> Factor:
    if Factor.FACE in asked and person.badge_only and not person.has_face:
        asked = asked & ~Factor.FACE | Factor.BADGE
    has = {Factor.BADGE: person.badges, Factor.FACE: person.has_face, Factor.PIN: person.pin_hash}
    return reduce(or_, (factor for factor in asked if not has[factor]), Factor(0))


def _standings(door: Door, policy: Policy, people: Mapping[str, str], at: datetime) -> Iterator[Standing]:
    policy = _as_of(policy, at)
    for person_id, name in people.items():
        found = _check(policy, person_id, at)
        with_pass = (
            found.allowed and policy.people[person_id].badge_only and Factor.FACE in policy.factors(at)
        )
        yield Standing(
            door.name, door.id, name, person_id, found.allowed, found.reason, found.group, with_pass
        )


def _free_name(actor: Actor, name: str, door_id: str) -> str:
    name = names.clean(name, "door's name")
    if (namesake := actor.gallery.doors.find(name)) and namesake.id != door_id:
        raise Conflict(f"another door is called {quoted(namesake.name)}")
    return name
