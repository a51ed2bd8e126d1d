"""A decision with its place and time, on its way to becoming an event."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self

from transom_protocol.door.policy import Policy
from transom_protocol.door.reason import AccessReason
from transom_protocol.door.steps import Claim, Ruling, Stored
from transom_protocol.messages import Denial, Grant, Missed, MissedVisit, PinRequest
from transom_server.events.event import VisitEvent, finite
from transom_server.ingest.job_queue import Reply
from transom_server.pipeline.locked_door import LockedDoor
from transom_server.recognition.evidence.decision import Decision, Outcome
from transom_server.storage.schema import new_id


class DoorRequest(NamedTuple):
    """A claim, with the door that made it and the agent that waits."""

    door: LockedDoor
    claim: Claim
    reply: Reply

    def rule(self, policy: Policy, at: datetime) -> Ruling:
        (ruling,) = self.door.step(self.claim, policy, at)
        assert isinstance(ruling, Ruling)
        return ruling

    def answer(self, stored: Ruling, policy: Policy) -> None:
        for answer in self.door.step(Stored(stored), policy):
            assert isinstance(answer, Grant | Denial | PinRequest)
            self.door.tell(answer, self.reply)


@dataclass(frozen=True)
class DecidedVisit:
    camera: str
    decision: Decision
    started_at: datetime
    decided_at: datetime
    replayed: bool = False
    id: str = field(default_factory=new_id)
    camera_first_name: str = ""
    """Which no rename changes while this waits."""
    request: DoorRequest | None = None
    """If a lock waits for the answer."""
    missed: MissedVisit | None = None
    """If the server was away at the time."""

    @property
    def badge(self) -> Literal["reader", "api"] | None:
        if self.request and self.request.claim.badge:
            return self.request.claim.badge.source
        return "reader" if self.missed and self.missed.what is not Missed.VISIT else None

    def nameless(self, reason: str) -> Self:
        """Unknown for this reason, if someone was recognised."""
        unknown = Decision(Outcome.UNKNOWN, reason=reason, faces=self.decision.faces)
        return replace(self, decision=unknown) if self.decision.person else self

    def event(self, **stored: Any) -> VisitEvent:
        """`stored` are the fields that only the database can fill."""
        decision = self.decision
        known = {
            **{
                key: getattr(self, key)
                for key in ("id", "camera", "started_at", "decided_at", "badge", "replayed")
            },
            "outcome": decision.outcome,
            "reason": decision.reason,
            "person_id": decision.person,
            "score": finite(decision.candidates[0].score) if decision.candidates else None,
            "access": AccessReason.NOT_RECOGNIZED,
            "late": self.missed is not None,
        }
        return VisitEvent.model_validate(known | stored)
