"""Issuing and revoking badges."""

from dataclasses import replace

from transom_protocol import names
from transom_protocol.cards import check_readable, normal_form, numbers_like
from transom_protocol.door.policy import EVERY_DAY, Days
from transom_server.operations.actor import Actor
from transom_server.operations.calendar import as_interval, day_columns, day_values
from transom_server.storage.audit import Action
from transom_server.storage.badges import Badge
from transom_server.storage.errors import Conflict
from transom_server.storage.restrictions import Restricted
from transom_server.storage.schema import badges, new_id, now
from transom_server.storage.tokens import Role


def issue_badge(
    actor: Actor, person_id: str, number: str, days: Days | None = None, *, api_only: bool = False
) -> Badge:
    """Issuing it to them again changes only its days, if given. With `api_only`, no reader need send it."""
    actor = actor.cleared_as(Role.ENROLLER)
    gallery, number = actor.gallery, normal_form(number)
    with actor.changing():
        gallery.people.require([person_id])
        known = {one.number: one for one in gallery.badges.among(sorted(numbers_like(number)))}
        if (held := known.get(number)) and held.person_id == person_id and not held.revoked_at:
            return held if days is None else set_badge_days(actor, held.id, days)
        if not api_only:
            check_readable(number)
        for alike in known.values():
            if alike.person_id != person_id and not alike.revoked_at:
                raise Conflict(held_by(gallery.people.get(alike.person_id).name, alike, number))
        badge = Badge(new_id(), person_id, number, now(), days=days or EVERY_DAY)
        row = {"id": badge.id, "person_id": person_id, "number": number, "issued_at": badge.issued_at}
        if held:  # It was revoked.
            actor.delete(badges, badges.c.id == held.id)
        actor.insert(badges, {**row, "digest": names.digest(number), **day_columns(gallery, badge.days)})
        actor.note(Action.BADGE_ISSUED, badge.id, person_id, new=day_values(badge.days))
        return badge


def set_badge_days(actor: Actor, badge_id: str, days: Days) -> Badge:
    actor = actor.cleared_as(Role.ENROLLER)
    with actor.changing():
        if (badge := actor.gallery.badges.get(badge_id)).days != days:
            actor.update(badges, badge_id, day_columns(actor.gallery, days))
            actor.note(
                Action.DAYS_CHANGED,
                badge_id,
                badge.person_id,
                old=day_values(badge.days),
                new=day_values(days),
            )
            actor.restrict(Restricted.DAYS, [badge_id], value=as_interval(days))
        return replace(badge, days=days)


def revoke_badges(actor: Actor, *badge_ids: str) -> None:
    """No restore and no roster brings one back. Only `issue_badge` does."""
    actor = actor.cleared_as(Role.ENROLLER)
    with actor.changing():
        for badge in map(actor.gallery.badges.get, badge_ids):
            actor.update(badges, badge.id, {"revoked_at": now()})
            actor.note(Action.BADGE_REVOKED, badge.id, badge.person_id)
        actor.withdraw(badge_ids)


def held_by(holder: str, badge: Badge, wanted: str) -> str:
    same = "" if badge.number == wanted else f", which could be the same card as {wanted}"
    return f"{holder} holds the badge {badge.number}{same}: revoke it first"
