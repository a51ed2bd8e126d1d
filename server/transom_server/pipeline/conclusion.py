"""The second half of the path: door > event > lock. It runs on the recorder's thread."""

from datetime import datetime

from transom_protocol.cards import numbers_on
from transom_protocol.door.machine import admission
from transom_protocol.door.policy import Permission
from transom_protocol.door.reason import AccessReason
from transom_protocol.messages import Grant, Missed, MissedVisit
from transom_server.events.event import VisitEvent
from transom_server.outputs.outputs import Outputs
from transom_server.pipeline.decided_visit import DecidedVisit
from transom_server.pipeline.tailgating import TailgatingWatch
from transom_server.storage.gallery import Gallery


def conclude(
    gallery: Gallery, watch: TailgatingWatch, outputs: Outputs, visit: DecidedVisit, *, keep: bool
) -> VisitEvent:
    """One transaction reads the policy and stores the event. Safe to repeat if a commit's reply was lost."""
    request = visit.request
    badge = request.claim.badge.number if request and request.claim.badge else None
    with gallery.database.writing() as connection:
        # However stale the recogniser, someone who has just been erased or has expired is unknown.
        if not (name := gallery.people.held_name(visit.decision.person)):
            visit = visit.nameless("no_match")
        camera = gallery.cameras.first_named(visit.camera_first_name)
        door = camera.door if camera and not camera.revoked else None
        policy = gallery.policies.at(door, visit.decision.person, badge=badge)
        if ruling := request.rule(policy, visit.decided_at) if request else None:
            permission, holder_id = ruling.permission, ruling.person_id if badge else None
            granted = isinstance(ruling.answer, Grant)
        elif missed := visit.missed:
            permission, holder_id = _decided_alone(missed), _holder_then(gallery, missed, visit.decided_at)
            granted = missed.what is Missed.BADGE_GRANTED
        else:
            permission = admission(policy, visit.decision.person, visit.decided_at, withholds_badge=False)
            holder_id, granted = None, False
        holder = gallery.people.held_name(holder_id)
        event = visit.event(
            **{"camera": camera.name, "door": camera.door.name, "door_id": camera.door.id} if camera else {},
            person=name,
            allowed=permission.allowed and not visit.missed,
            access=permission.reason,
            group=permission.group,
            granted=granted,
            badge_holder=holder,
            badge_holder_id=holder_id if holder else None,
            tailgating=watch.observe(visit, policy, granted=granted and not visit.missed),
        )
        if not gallery.visits.has(event.id):
            if keep:
                gallery.visits.add(event, visit.decision, visit.camera_first_name)
            if ruling and ruling.person_id and ruling.wrong_pins:
                gallery.policies.keep_wrong_pins(ruling.person_id, ruling.wrong_pins)
            outputs.enqueue(connection, event)
    if request and ruling:  # No door opens that the log does not know of.
        request.answer(ruling, policy)
    outputs.deliver(event)
    return event


def _decided_alone(missed: MissedVisit) -> Permission:
    was_passed_on = missed.what is Missed.BADGE_PASSED_ON
    return Permission(AccessReason.PASSED_ON if was_passed_on else missed.access or AccessReason.SERVER_AWAY)


def _holder_then(gallery: Gallery, missed: MissedVisit, at: datetime) -> str | None:
    """Not whoever has been given the card since."""
    if gallery.people.held_name(missed.holder) or not missed.card:
        return missed.holder
    held = (one for one in gallery.badges.among(numbers_on(missed.card)) if one.issued_at <= at)
    return next((one.person_id for one in held if not one.revoked_at or at < one.revoked_at), None)
