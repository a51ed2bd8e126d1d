"""Repeats the restrictions that a database has missed. That only ever takes access away."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from operator import gt, lt

from sqlalchemy import Table, UpdateBase, delete, insert, update

from transom_protocol.door.policy import Days
from transom_server.operations.actor import Actor
from transom_server.operations.door_settings import repeat_settings
from transom_server.operations.erasure import delete_faces
from transom_server.operations.invitations import NOT_INVITED, delete_kept_faces
from transom_server.operations.people import record_consents
from transom_server.storage.audit import Action
from transom_server.storage.restrictions import Restricted, Restriction
from transom_server.storage.rules import SUBJECT
from transom_server.storage.schema import (
    badges,
    cameras,
    closed_days,
    doors,
    invitations,
    looks,
    members,
    now,
    people,
    restrictions,
    site,
)

SUSPENSION = "suspended later than this copy of the gallery was made"
OF_THE_SITE = Restricted.TIME_ZONE, Restricted.CLOSED_DAY


def repeat_restrictions(
    actor: Actor, merged_into: Mapping[str, str], *, of_the_site: bool
) -> list[Restriction]:
    """Returns those that changed something. It comes before merges, and holds for each merged record too.

    Those `of_the_site` name no record, so they would also fall on a gallery that was started afresh.
    """
    repeated = []
    with actor.changing(looks=True):
        parts = _parts(merged_into)
        for missed in actor.gallery.withdrawals.missed_restrictions():
            actor.insert(restrictions, vars(missed))
            for subject in (missed.subject, *parts[missed.subject]):
                one = replace(missed, subject=subject)
                if (of_the_site or one.kind not in OF_THE_SITE) and _repeat(actor, one):
                    actor.note(Action.RESTRICTION_REPEATED, subject, one.target)
                    repeated.append(one)
    return repeated


def _parts(merged_into: Mapping[str, str]) -> Mapping[str | None, Sequence[str]]:
    """By each record, all that went into it."""
    parts: dict[str | None, list[str]] = defaultdict(list)
    for merged in merged_into:
        kept = merged
        while kept in merged_into and merged not in parts[kept := merged_into[kept]]:
            parts[kept].append(merged)
    return parts


def _repeat(actor: Actor, one: Restriction) -> bool:
    subject, target, value = one.subject, one.target, one.value or ""
    database, person = actor.gallery.database, update(people).where(people.c.id == subject)
    changes: Sequence[UpdateBase]
    match one.kind:
        case Restricted.MEMBERSHIP:
            changes = [delete(members).where(members.c.person_id == subject, members.c.group_id == target)]
        case Restricted.RULE:
            changes = [
                delete(who.table).where(who == subject, who.table.c.door_id == target)
                for who in SUBJECT.values()
            ]
        case Restricted.PASS:
            changes = [person.where(people.c.badge_only).values(badge_only=False)]
        case Restricted.SUSPENSION:
            changes = [person.where(people.c.suspension.is_(None)).values(suspension=SUSPENSION)]
        case Restricted.ADVANCE_CONSENT:
            delete_kept_faces(actor, subject)
            changes = [delete(invitations).where(invitations.c.person_id == subject)]
        case Restricted.INVITATION:
            is_open = invitations.c.person_id == subject, invitations.c.ends_at.is_not(None)
            delete_kept_faces(actor, subject)
            changes = [update(invitations).where(*is_open).values(NOT_INVITED)]
        case Restricted.LEARNING:
            delete_faces(actor.gallery, looks, looks.c.person_id == subject, looks.c.focal_px.is_not(None))
            changes = [person.where(people.c.learning.is_not(None)).values(learning=None)]
        case Restricted.DAYS:
            changes = [*_shortened(people, "", one), *_shortened(badges, "", one)]
        case Restricted.PASS_DAYS:
            changes = _shortened(people, "pass_", one)
        case Restricted.PIN:
            changes = [person.where(people.c.pin_hash.is_not(None)).values(pin_hash=None)]
        case Restricted.MODE | Restricted.SETTINGS:
            found = (door for door in actor.gallery.doors.all() if door.id == subject)
            return any(repeat_settings(actor, door, one) for door in found)
        case Restricted.CAMERA:
            elsewhere = cameras.c.id == subject, cameras.c.door_id != target, cameras.c.revoked_at.is_(None)
            changes = [update(cameras).where(*elsewhere).values(revoked_at=now())]
        case Restricted.TIME_ZONE:
            actor.delete(site, site.c.time_zone != value)
            changes = [] if actor.gallery.calendar.time_zone() else [insert(site).values(time_zone=value)]
        case Restricted.CLOSED_DAY:
            row = {"day": date.fromisoformat(value), "door_id": target}
            is_closed = database.has(closed_days.c.day == row["day"], closed_days.c.door_id == target)
            is_moot = is_closed or (target and not database.has(doors.c.id == target))
            changes = [] if is_moot else [insert(closed_days).values(id=subject, **row)]
        case Restricted.CONSENT:
            return _shorten_consent(actor, subject, datetime.fromisoformat(value))
        case _:
            changes = []
    return sum(bool(database.write(change)) for change in changes) > 0


def _shortened(table: Table, prefix: str, one: Restriction) -> list[UpdateBase]:
    days = Days(*(date.fromisoformat(end) if end else None for end in str(one.value).split("/")))
    first, last = table.c[f"{prefix}first_day", f"{prefix}last_day"]
    return [
        update(table)
        .where(table.c.id == one.subject, column.is_(None) | is_wider(column, day))
        .values({column: day})
        for column, day, is_wider in ((first, days.first, lt), (last, days.last, gt))
        if day
    ]


def _shorten_consent(actor: Actor, person_id: str | None, expires_at: datetime) -> bool:
    for person in actor.gallery.people.where((people.c.id == person_id) & (people.c.expires_at > expires_at)):
        if person.consent:
            shorter = replace(person.consent, expires_at=expires_at)
            record_consents(actor, person.id, [*person.earlier_consents, person.consent, shorter])
            return True
    return False
