"""Shuts someone out of every door, and keeps their record, their face and their name in the log."""

from dataclasses import replace

from transom_protocol import names
from transom_server.operations.actor import Actor
from transom_server.operations.badges import revoke_badges
from transom_server.operations.doors import remove_rules
from transom_server.operations.groups import remove_members
from transom_server.operations.people import amend_person
from transom_server.operations.pins import clear_pin
from transom_server.storage.audit import Action
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.restrictions import Restricted
from transom_server.storage.schema import people, person_rules

MAX_REASON_LENGTH = 500
ALL_REMOVED = "all access was removed"


def suspend(actor: Actor, person_id: str, reason: str) -> EnrolledPerson:
    """In place of any earlier reason."""
    return _set_suspension(actor, person_id, names.clean(reason, "reason", MAX_REASON_LENGTH))


def resume(actor: Actor, person_id: str) -> EnrolledPerson:
    """Someone whose consent has expired stays suspended until it is renewed."""
    return _set_suspension(actor, person_id, None)


def remove_all_access(actor: Actor, person_id: str) -> EnrolledPerson:
    """Their rules, groups, badges, PIN and pass. They are suspended, or a roster could give a group back."""
    gallery = actor.gallery
    with actor.changing():
        person = amend_person(actor, person_id, badge_only=False)
        for group in person.groups:
            remove_members(actor, gallery.groups.named(group).id, [person_id])
        remove_rules(actor, "person", person_rules.c.person_id == person_id)
        revoke_badges(actor, *(badge.id for badge in gallery.badges.all(person_id)))
        clear_pin(actor, person_id)
        return suspend(actor, person_id, ALL_REMOVED)


def _set_suspension(actor: Actor, person_id: str, reason: str | None) -> EnrolledPerson:
    with actor.changing():
        if (person := actor.gallery.people.get(person_id)).suspension != reason:
            actor.update(people, person_id, {"suspension": reason})
            action = Action.ACCESS_SUSPENDED if reason else Action.ACCESS_RESUMED
            actor.note_personal(action, person_id, old={"reason": person.suspension}, new={"reason": reason})
            actor.restrict(Restricted.SUSPENSION, [person_id] if reason else [])
        return replace(person, suspension=reason)
