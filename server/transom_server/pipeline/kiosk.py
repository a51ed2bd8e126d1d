"""Attempts at a door with no camera, where a program brings the badge and the face."""

import threading
from collections.abc import Callable

from transom_protocol.cards import normal_form
from transom_protocol.clock import steady_s
from transom_protocol.door.machine import DoorMachine
from transom_protocol.door.policy import Policy
from transom_protocol.door.steps import (
    Badge,
    Claim,
    Compared,
    Head,
    Heartbeat,
    Input,
    Now,
    Ruling,
    Stored,
    Tick,
    Verify,
)
from transom_protocol.limits import ATTEMPT_S
from transom_protocol.names import quoted
from transom_server.events.event import VisitEvent
from transom_server.operations.actor import Actor
from transom_server.pipeline.decided_visit import DecidedVisit
from transom_server.pipeline.reporting import face_of
from transom_server.recognition.evidence.decision import Decision, Outcome
from transom_server.storage.audit import Action
from transom_server.storage.errors import Conflict
from transom_server.storage.schema import now
from transom_server.storage.tokens import Role

CAMERA = "(kiosk)"
"""What its events have in place of a camera's name."""
NOT_COMPARED = Decision(Outcome.NO_FACE, reason="not_compared")


class Kiosk:
    """One door's own state machine, which remembers the cooldown.

    Uploaded frames may be anyone's recording. So no lock hears its grants, and its events are marked as
    replayed and go to the log alone, since an automation might open a lock for them.
    """

    def __init__(self, door_id: str) -> None:
        self._door_id, self._machine, self._busy = door_id, DoorMachine(), threading.Lock()

    def attempt(
        self, actor: Actor, number: str, pin: str | None, verify: Callable[[str], Decision], *, keep: bool
    ) -> VisitEvent:
        """`verify` compares the face with one person, by id. With `keep`, the event goes in the visit log."""
        actor.require(Role.OPERATOR, self._door_id)
        gallery, number, started_at = actor.gallery, normal_form(number), now()
        door = gallery.doors.get(self._door_id)
        if any(camera.door.id == door.id and not camera.revoked for camera in gallery.cameras.all()):
            raise Conflict(f"the door {quoted(door.name)} has a camera, so it takes no uploaded frames")
        with self._busy:
            badge = Badge(0, number, "api", steady_s(), pin=pin)
            claim = self._claim(badge, gallery.policies.at(door, badge=number), verify)
            visit = DecidedVisit(CAMERA, claim.face.detail or NOT_COMPARED, started_at, now(), replayed=True)
            with gallery.database.writing():  # Whatever was revoked or erased meanwhile is heeded.
                if not (name := gallery.people.held_name(visit.decision.person)):
                    visit = visit.nameless("no_match")
                policy = gallery.policies.at(gallery.doors.get(door.id), badge=number)
                (ruling,) = self._machine.step(claim, policy, Now(badge.read_s, now()))
                assert isinstance(ruling, Ruling)
                holder, permission = gallery.people.held_name(ruling.person_id), ruling.permission
                event = visit.event(
                    door=door.name,
                    door_id=door.id,
                    person=name,
                    allowed=permission.allowed,
                    access=permission.reason,
                    group=permission.group,
                    badge="api",
                    badge_holder=holder,
                    badge_holder_id=ruling.person_id if holder else None,
                )
                actor.note(Action.BADGE_PRESENTED, ruling.person_id, door.id)
                if ruling.person_id and ruling.wrong_pins:
                    gallery.policies.keep_wrong_pins(ruling.person_id, ruling.wrong_pins)
                if keep:
                    gallery.visits.add(event, visit.decision, CAMERA)
            self._machine.step(Stored(ruling), policy, Now(badge.read_s, now()))
        return event

    def _claim(self, badge: Badge, policy: Policy, verify: Callable[[str], Decision]) -> Claim:
        """The frames came with the badge, so no time passes while they are judged, and no more will come."""

        def step(given: Input, after_s: float = 0) -> Claim | Verify | None:
            actions = self._machine.step(given, policy, Now(badge.read_s + after_s, now()))
            return next(
                (one for one in actions if isinstance(one, Claim | Verify) and one.badge is badge), None
            )

        step(Heartbeat())
        action = step(badge) or step(Head(0, badge.read_s, distance_mm=0))
        if isinstance(action, Verify):
            found = verify(action.person_id)
            action = step(Compared(badge, face_of(found, (0, badge.read_s), badge.read_s, found)))
        action = action or step(Tick(), ATTEMPT_S)
        assert isinstance(action, Claim)
        return action
