"""What the world is told about a visit, and whether that still says that someone is at the door."""

import threading
from collections import OrderedDict
from datetime import datetime
from math import inf, isfinite
from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from transom_protocol.clock import steady_s
from transom_protocol.door.reason import AccessReason
from transom_server.recognition.evidence.decision import Outcome


class VisitEvent(BaseModel):
    """The outcome of one visit. Unless someone was recognised it names no one, not even a candidate."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = Field(
        default=1, description="Of this schema. Fields may be added within a version."
    )
    id: str = Field(description="Unique, and the same each time that the event is delivered.")
    camera: str
    door: str | None = Field(default=None, description="The name of the door that the camera was at.")
    door_id: str | None = Field(
        default=None, description="Opaque, and unchanged by a rename or a new camera."
    )
    started_at: AwareDatetime
    decided_at: AwareDatetime
    outcome: Outcome
    reason: str | None = Field(default=None, description="Why no one was named.")
    person: str | None = Field(
        default=None, description="The name of the person recognised, until they are erased."
    )
    person_id: str | None = Field(default=None, description="Opaque, and unchanged by a rename.")
    score: float | None = Field(default=None, description="The evidence for the best match.")
    allowed: bool = Field(
        default=False, description="A rule holds, and the door asks no more of them. Never true when late."
    )
    access: AccessReason | None = Field(default=None, description="Why they are allowed, or are not.")
    group: str | None = Field(default=None, description="The group whose rule allows them.")
    granted: bool = Field(default=False, description="Transom told the door to open.")
    badge: Literal["reader", "api"] | None = Field(default=None, description="Where one was presented.")
    badge_holder: str | None = Field(default=None, description="Whose it is, whoever presented it.")
    badge_holder_id: str | None = None
    tailgating: bool = Field(
        default=False, description="With no right to pass, and close behind someone else."
    )
    replayed: bool = Field(default=False, description="From a recording, not a live camera.")
    late: bool = Field(default=False, description="Not known to be fresh: history, not someone at the door.")

    @property
    def happened_at(self) -> datetime:
        return self.decided_at

    def as_late(self) -> Self:
        access = AccessReason.LATE if self.allowed else self.access
        return self.model_copy(update={"late": True, "allowed": False, "access": access})


class Freshness:
    """An event is fresh for `fresh_s` from the capture of the frame that decided it, on the steady clock.

    Only the process that decided it knows that time. To any other, as after a restart, it is late.
    Ask at the last moment before acting on an event, or handing it on. Safe to share between threads.
    """

    def __init__(self, fresh_s: float) -> None:
        self._fresh_s = fresh_s
        self._lock = threading.Lock()
        self._until_s: OrderedDict[str, float] = OrderedDict()

    def start(self, event_id: str, captured_s: float) -> None:
        with self._lock:
            while self._until_s and next(iter(self._until_s.values())) < steady_s():
                self._until_s.popitem(last=False)
            self._until_s[event_id] = captured_s + self._fresh_s

    def share(self, event_id: str, cause_id: str) -> None:
        """It is fresh for as long as its cause is."""
        with self._lock:
            self._until_s[event_id] = self._until_s.get(cause_id, -inf)

    def left_s(self, event_id: str) -> float:
        """Zero once the event is late."""
        with self._lock:
            return max(0.0, self._until_s.get(event_id, -inf) - steady_s())

    def checked(self, event: VisitEvent) -> VisitEvent:
        """The event as it may be told now."""
        return event if self.left_s(event.id) else event.as_late()


def finite(number: float | None) -> float | None:
    return float(number) if number is not None and isfinite(number) else None
