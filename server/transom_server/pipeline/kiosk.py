"""Attempts at a door with no camera, where a program brings the badge and the face."""

import threading
from collections.abc import Callable

from transom_protocol.cards import normal_form
from transom_protocol.clock import steady_s
from transom_protocol.door.policy import Policy
from transom_protocol.door.steps import Badge, Claim, Compared, Head, Heartbeat, Input, Now, Tick, Verify
from transom_protocol.limits import ATTEMPT_S
from transom_protocol.names import quoted
from transom_server.events.event import VisitEvent
from transom_server.operations.actor import Actor
from transom_server.pipeline.decided_visit import DecidedVisit, DoorRequest
from transom_server.pipeline.locked_door import LockedDoor
from transom_server.pipeline.reporting import face_of
from transom_server.pipeline.ruled_visit import RuledVisit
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
        self._door_id, self._busy, self._read_s = door_id, threading.Lock(), 0.0
        self._door = LockedDoor(lambda *_: None, lambda: self._read_s)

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
            self._read_s = steady_s()
            badge = Badge(0, number, "api", self._read_s, pin=pin)
            claim = self._claim(badge, gallery.policies.at(door, badge=number), verify)
            decision, request = (
                claim.face.detail or NOT_COMPARED,
                DoorRequest(self._door, claim, self._door.send),
            )
            visit = DecidedVisit(
                CAMERA, decision, started_at, now(), replayed=True, camera_first_name=CAMERA, request=request
            )
            with gallery.database.writing():  # Whatever was revoked or erased meanwhile is heeded.
                ruled = RuledVisit.of(gallery, visit, gallery.doors.get(door.id), CAMERA)
                actor.note(Action.BADGE_PRESENTED, ruled.ruling.person_id if ruled.ruling else None, door.id)
                ruled.store(gallery, keep=keep)
            ruled.answer()
        return ruled.event

    def _claim(self, badge: Badge, policy: Policy, verify: Callable[[str], Decision]) -> Claim:
        """The frames came with the badge, so no time passes while they are judged, and no more will come."""

        def step(given: Input, after_s: float = 0) -> Claim | Verify | None:
            actions = self._door.machine.step(given, policy, Now(badge.read_s + after_s, now()))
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
