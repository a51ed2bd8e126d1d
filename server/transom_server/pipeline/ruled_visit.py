"""A visit's event and its door's answer, by what the transaction that stores it reads."""

from datetime import datetime
from typing import NamedTuple, Self

from transom_protocol.cards import numbers_on
from transom_protocol.door.machine import admission
from transom_protocol.door.policy import Permission, Policy
from transom_protocol.door.reason import AccessReason
from transom_protocol.door.steps import Ruling
from transom_protocol.messages import Grant, Missed, MissedVisit
from transom_server.events.event import VisitEvent
from transom_server.pipeline.decided_visit import DecidedVisit
from transom_server.storage.doors import Door
from transom_server.storage.gallery import Gallery


class RuledVisit(NamedTuple):
    visit: DecidedVisit
    event: VisitEvent
    policy: Policy
    ruling: Ruling | None

    @classmethod
    def of(
        cls,
        gallery: Gallery,
        visit: DecidedVisit,
        door: Door | None,
        camera: str,
        *,
        is_revoked: bool = False,
    ) -> Self:
        request = visit.request
        badge = request.claim.badge.number if request and request.claim.badge else None
        # However stale the recogniser, someone who has just been erased or has expired is unknown.
        if not (name := gallery.people.held_name(visit.decision.person)):
            visit = visit.nameless("no_match")
        policy = gallery.policies.at(None if is_revoked else door, visit.decision.person, badge=badge)
        if ruling := request.rule(policy, visit.decided_at) if request else None:
            permission, holder_id = ruling.permission, ruling.person_id if badge else None
            granted = isinstance(ruling.answer, Grant) and not visit.replayed
        elif missed := visit.missed:
            permission, holder_id = _decided_alone(missed), _holder_then(gallery, missed, visit.decided_at)
            granted = missed.what is Missed.BADGE_GRANTED
        else:
            permission = admission(policy, visit.decision.person, visit.decided_at, withholds_badge=False)
            holder_id, granted = None, False
        holder = gallery.people.held_name(holder_id)
        event = visit.event(
            **{"door": door.name, "door_id": door.id} if door else {},
            camera=camera,
            person=name,
            allowed=permission.allowed and not visit.missed,
            access=permission.reason,
            group=permission.group,
            granted=granted,
            badge_holder=holder,
            badge_holder_id=holder_id if holder else None,
        )
        return cls(visit, event, policy, ruling)

    def store(self, gallery: Gallery, *, keep: bool) -> None:
        """With `keep`, the event goes in the visit log."""
        if keep:
            gallery.visits.add(self.event, self.visit.decision, self.visit.camera_first_name)
        if self.ruling and self.ruling.person_id and self.ruling.wrong_pins:
            gallery.policies.keep_wrong_pins(self.ruling.person_id, self.ruling.wrong_pins)

    def answer(self) -> None:
        """After the commit: no door opens that the log does not know of."""
        if self.visit.request and self.ruling:
            self.visit.request.answer(self.ruling, self.policy)


def _decided_alone(missed: MissedVisit) -> Permission:
    was_passed_on = missed.what is Missed.BADGE_PASSED_ON
    return Permission(AccessReason.PASSED_ON if was_passed_on else missed.access or AccessReason.SERVER_AWAY)


def _holder_then(gallery: Gallery, missed: MissedVisit, at: datetime) -> str | None:
    """Not whoever has been given the card since."""
    if gallery.people.held_name(missed.holder) or not missed.card:
        return missed.holder
    held = (one for one in gallery.badges.among(numbers_on(missed.card)) if one.issued_at <= at)
    return next((one.person_id for one in held if not one.revoked_at or at < one.revoked_at), None)
