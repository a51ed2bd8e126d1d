"""What goes into a door's state machine, and what comes out. Times in seconds are on the steady clock."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, NamedTuple, TypeAlias

from transom_protocol.door.pin import WrongPins, pin_matches
from transom_protocol.door.policy import Permission
from transom_protocol.door.state import DoorEventKind, Line, Release
from transom_protocol.messages import Denial, Grant, PinRequest


class Now(NamedTuple):
    steady_s: float
    date: datetime


class Finding(StrEnum):
    """What is known of a face."""

    NOT_COMPARED = "not_compared"
    """No face could have changed the answer."""
    NOT_SEEN = "not_seen"
    UNUSABLE = "unusable"
    SPOOF = "spoof"
    UNSURE = "unsure"
    ANOTHER = "another"
    """Clearly not the person who was looked for."""
    MATCH = "match"


@dataclass(frozen=True)
class Face:
    finding: Finding
    person_id: str | None = None
    """Of a match."""
    crop: tuple[int, float] | None = None
    """The track and time of the crop that decided. None unless the finding is about whoever it shows."""
    captured_s: float = 0.0
    detail: Any = None
    """The caller's own, handed back unread."""
    is_behind: bool = False
    """Someone else is nearer."""


@dataclass(frozen=True)
class Heartbeat:
    """From the agent that drives the lock."""

    has_panel: bool = False


@dataclass(frozen=True)
class Badge:
    """It takes the place of the badge before. A PIN comes as its badge again, or with no number."""

    attempt: int
    number: str
    source: Literal["reader", "api"]
    read_s: float
    detail: Any = None
    """The caller's own, handed back unread."""
    pin: str | None = field(default=None, repr=False)
    _matches: dict[str, bool] = field(default_factory=dict, init=False, repr=False, compare=False)

    def has_pin(self, stored: str | None) -> bool:
        """Slow the first time for each hash, so a caller can ask ahead of the ruling's transaction."""
        if stored and stored not in self._matches:
            self._matches[stored] = pin_matches(self.pin or "", stored)
        return bool(stored and self._matches[stored])


@dataclass(frozen=True, eq=False)
class Command:
    """Unlock once. Like a badge from afar, it answers an attempt that the agent has begun for it."""

    attempt: int
    given_s: float


@dataclass(frozen=True)
class Sensed:
    """An input's level, once it has settled."""

    line: Line
    is_active: bool


@dataclass(frozen=True)
class Admitted:
    """The agent has taken a `Grant` for a fresh one of its own."""

    release: Release


@dataclass(frozen=True)
class Head:
    """In one crop."""

    track: int
    captured_s: float
    distance_mm: float
    shows_face: bool = True
    person_id: str | None = None
    """Who has been named on this track."""
    is_another: bool = False
    """The track goes on with another visit."""


@dataclass(frozen=True)
class Compared:
    """The answer to `Verify`."""

    badge: Badge | None
    face: Face


@dataclass(frozen=True)
class Visitor:
    """A visit has its outcome, with no badge."""

    track: int
    face: Face
    since_s: float
    """Of their first usable face."""


@dataclass(frozen=True)
class Tick:
    is_last: bool = False
    """Nothing is kept waiting after it."""


@dataclass(frozen=True, eq=False)
class Claim:
    """An action: record an event. In that event's transaction, give the claim back for its `Ruling`."""

    badge: Badge | None
    face: Face
    seen_s: float
    """When whoever made it was last known to be at the door."""


@dataclass(frozen=True, eq=False)
class Ruling:
    """An action: store this in the event, and then say `Stored`."""

    claim: Claim
    permission: Permission
    person_id: str | None
    """The badge's holder, or with no badge whoever was named."""
    answer: "Answer | None"
    wrong_pins: WrongPins | None = None
    """That person's from now on, if this changes them. They belong in the policy of their next claim."""


@dataclass(frozen=True)
class Stored:
    ruling: Ruling


@dataclass(frozen=True)
class Verify:
    """An action: compare the head just seen with this person alone, and say `Compared`."""

    badge: Badge | None
    """None for someone who was named while they stood behind another."""
    person_id: str


Input: TypeAlias = (
    Heartbeat | Badge | Command | Head | Compared | Visitor | Sensed | Admitted | Tick | Claim | Stored
)
Answer: TypeAlias = Grant | Denial | PinRequest
Action: TypeAlias = Verify | Claim | Ruling | Answer | DoorEventKind
