"""What the rules say about who may pass where. It changes nothing, and opens nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from transom_protocol.door.machine import admission
from transom_protocol.door.policy import DoorMode, Factor, Permission, Person, Policy
from transom_protocol.door.reason import AccessReason
from transom_server.storage.doors import Door
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import now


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


def check_access(gallery: Gallery, door_id: str, person_id: str, at: datetime | None = None) -> Permission:
    """What today's rules say, now or at another moment. One with no zone is in the site's."""
    gallery.people.require([person_id])
    at = _moment(gallery, at)
    policy = _as_of(gallery.policies.at(gallery.doors.get(door_id), person_id), at)
    return _check(policy, policy.factors(at), person_id, at)


def access_at_door(gallery: Gallery, door_id: str, at: datetime | None = None) -> list[Standing]:
    """For everyone with a rule there, their own or a group's, in order of name."""
    with gallery.database.reading():
        door, found = gallery.doors.get(door_id), gallery.rules.people_at(door_id)
        return [*_standings(door, gallery.policies.whole(door), found, _moment(gallery, at))]


def access_of_person(gallery: Gallery, person_id: str, at: datetime | None = None) -> list[Standing]:
    """At each door where they have a rule, their own or a group's, in order of name."""
    with gallery.database.reading():
        name, ruled = gallery.people.get(person_id).name, {*gallery.rules.doors_of([person_id])[person_id]}
        found = (door for door in gallery.doors.all() if door.name in ruled)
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


def _moment(gallery: Gallery, at: datetime | None) -> datetime:
    return at.replace(tzinfo=at.tzinfo or gallery.calendar.time_zone()) if at else now()


def _as_of(policy: Policy, at: datetime) -> Policy:
    """A consent that holds today is taken to have been renewed by then."""
    ending = (one for one in policy.people.values() if one.expires_at and one.expires_at <= at)
    renewed = {one.id: replace(one, expires_at=None) for one in ending}
    return replace(policy, people={**policy.people, **renewed}).as_of(at)


def _check(policy: Policy, factors: Factor, person_id: str, at: datetime) -> Permission:
    """The policy is as of that moment. Where a face is asked for, it is enough for a door with no lock."""
    permission = admission(policy, person_id, at, withholds_badge=False)
    if not (permission.allowed and (lacking := _lacking(person := policy.people[person_id], factors))):
        return permission
    if Factor.FACE in lacking:
        return Permission(AccessReason.NOT_ENROLLED)
    if Factor.BADGE in lacking and not (Factor.FACE in factors and person.has_face):
        return Permission(AccessReason.BADGE_NEEDED)
    return Permission(AccessReason.PIN_NEEDED) if Factor.PIN in lacking else permission


def _lacking(person: Person, asked: Factor) -> list[Factor]:
    is_by_pass = person.badge_only and not person.has_face and Factor.FACE in asked
    asked = asked & ~Factor.FACE | Factor.BADGE if is_by_pass else asked
    has = (Factor.BADGE, person.badges), (Factor.FACE, person.has_face), (Factor.PIN, person.pin_hash)
    return [factor for factor, theirs in has if not theirs and factor in asked]


def _standings(door: Door, policy: Policy, people: Mapping[str, str], at: datetime) -> Iterator[Standing]:
    policy, factors = _as_of(policy, at), policy.factors(at)
    for person_id, name in people.items():
        found = _check(policy, factors, person_id, at)
        with_pass = found.allowed and policy.people[person_id].badge_only and Factor.FACE in factors
        yield Standing(
            door.name, door.id, name, person_id, found.allowed, found.reason, found.group, with_pass
        )
