"""What an admin adds to the visit log: a badge presented from afar, and corrections."""

from dataclasses import replace

from transom_protocol.cards import normal_form
from transom_server.operations.actor import Actor
from transom_server.recognition.evidence.decision import Outcome
from transom_server.storage.audit import Action
from transom_server.storage.errors import Conflict
from transom_server.storage.schema import visits
from transom_server.storage.tokens import Role
from transom_server.storage.visits import StoredVisit


def note_presentation(actor: Actor, camera_id: str, number: str) -> None:
    """Before the badge goes to the door, so that it never opens with no record of who asked."""
    door, number = actor.gallery.cameras.get(camera_id).door, normal_form(number)
    actor.require(Role.OPERATOR, door.id)
    holder = actor.gallery.policies.at(door, badge=number).holder_of(number)
    actor.note(Action.BADGE_PRESENTED, holder.id if holder else None, door.id)


def mark_visit(actor: Actor, visit_id: str, *, misnamed: bool) -> StoredVisit:
    """Its event stays as it was sent."""
    with actor.changing():
        if (visit := actor.gallery.visits.get(visit_id)).event.outcome is not Outcome.RECOGNIZED:
            raise Conflict("no one was named in that visit")
        if visit.misnamed != misnamed:
            actor.update(visits, visit_id, {"misnamed": misnamed})
            actor.note(Action.MISNAMED if misnamed else Action.MISNAMED_UNDONE, visit_id)
        return replace(visit, misnamed=misnamed)
