"""What the world is told about a door: what has happened to it, and how it stands. Neither names anyone."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Literal, Self, TypeAlias

import msgspec
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from transom_protocol.door.reason import AccessReason
from transom_protocol.door.state import DoorEventKind, Release
from transom_protocol.messages import Health
from transom_server.events.event import VisitEvent

NO_REFUSALS = AccessReason.PASSED_ON, AccessReason.REPORT_ONLY, AccessReason.COOLDOWN


class DoorEvent(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    id: str = Field(description="Unique, and the same each time that the event is delivered.")
    kind: DoorEventKind
    alert: bool = Field(description="Someone should look into it.")
    camera: str = Field(description="That of the agent which drives the door.")
    door: str | None = Field(description="Null once the door is deleted.")
    door_id: str | None
    happened_at: AwareDatetime
    visit_id: str | None = Field(
        default=None, description="For a refused badge: the visit, which has its holder."
    )
    access: AccessReason | None = Field(default=None, description="Why that badge was refused.")
    late: bool = Field(
        default=False, description="Not known to be fresh: the door may stand otherwise by now."
    )

    @classmethod
    def of_refusal(cls, visit: VisitEvent) -> Self | None:
        if not visit.badge or visit.granted or visit.replayed or visit.access in NO_REFUSALS:
            return None
        return cls(
            id=sha256(f"refusal {visit.id}".encode()).hexdigest()[:24],
            kind=DoorEventKind.BADGE_REFUSED,
            alert=True,
            happened_at=visit.decided_at,
            visit_id=visit.id,
            **visit.model_dump(include={"camera", "door", "door_id", "access", "late"}),
        )

    def as_late(self) -> Self:
        return self.model_copy(update={"late": True})


Event: TypeAlias = VisitEvent | DoorEvent


@dataclass(frozen=True)
class LiveState:
    """As the door's agent last reported it."""

    is_locked: bool | None
    """None behind a panel, which has the lock."""
    release: Release | None
    is_open: bool | None
    """None with no contact."""
    forced_open: bool
    held_open: bool
    fire: bool
    tamper: bool
    locked_down: bool

    @classmethod
    def of(cls, health: Health | None) -> Self | None:
        if not (health and health.door):
            return None
        return cls(
            None if health.has_panel else not health.door.release, **msgspec.structs.asdict(health.door)
        )
