"""What agent and server say to each other.

A track is one head's stay in a camera's zone. It holds one visit, or several if the face changes.
Messages never name their camera: the server knows it by the key that the connection proved.
"""

from enum import StrEnum
from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from transom_protocol.door.reason import AccessReason
from transom_protocol.door.state import DoorEventKind, DoorState
from transom_protocol.limits import MAX_TEXT_CHARACTERS, SLOW_CROP_EVERY_S

TrackId = Annotated[int, Meta(ge=0, le=2**53)]
RandomId = TrackId
Seconds = Annotated[float, Meta(ge=-1e12, le=1e12)]
Text = Annotated[str, Meta(max_length=MAX_TEXT_CHARACTERS)]


class Mode(StrEnum):
    LIVE = "live"
    REPLAY = "replay"
    LOSSLESS = "lossless"
    """A replay of which no crop is dropped, however long that takes."""


class Cue(StrEnum):
    """What a visitor can do to be seen better."""

    COME_CLOSER = "come_closer"
    LOOK_HERE = "look_here"


class Missed(StrEnum):
    """What happened at a door while its server was away."""

    VISIT = "visit"
    BADGE_REFUSED = "badge_refused"
    BADGE_PASSED_ON = "badge_passed_on"
    BADGE_GRANTED = "badge_granted"


class Card(Struct, frozen=True):
    """As a reader gives it: the first bit is the highest of the first byte."""

    data: Annotated[bytes, Meta(min_length=1, max_length=64)]
    bits: int

    def __post_init__(self) -> None:
        if not 0 < self.bits <= 8 * len(self.data):
            raise ValueError("a card's bits must fit its data")


class Message(Struct, frozen=True, tag=True):
    """Fields that the reader does not know are skipped, so adding one needs no new version."""


class TrackStart(Message, frozen=True):
    track: TrackId
    mode: Mode


class Sighting(Message, frozen=True):
    """One crop. It opens its track if need be, so a visit can go on at another server."""

    track: TrackId
    mode: Mode
    time_s: Seconds
    """On the source's clock. Only differences within a track mean anything."""
    crop: bytes
    """From `codec.encode_crop`. It stays packed until its turn, so shedding it costs nothing."""
    captured_s: Seconds | None = None
    """On the server's clock, and never later than the truth. Without it, the crop's arrival counts."""


class TrackEnd(Message, frozen=True):
    track: TrackId


class Health(Message, frozen=True):
    """The agent's heartbeat."""

    version: Text
    frames_per_s: Annotated[float, Meta(ge=0, le=1e6)]
    valid_depth: Annotated[float, Meta(ge=0, le=1)]
    """The share of a recent frame's pixels that had a reading."""
    dropped_crops: Annotated[int, Meta(ge=0)] = 0
    """Since the agent started."""
    trouble: Text | None = None
    """What is wrong with the sensor, for its operator."""
    standby: bool = False
    """The agent is at another server, and only asks whether this one is ready."""
    has_lock: bool = False
    """It drives a relay or a panel. No other agent is sent a `BadgeRequest`, a `Grant` or a `Denial`."""
    has_panel: bool = False
    door_trouble: Text | None = None
    """What is wrong with the reader, the panel or the relay."""
    door: DoorState | None = None
    """A heartbeat goes out at once when it changes. An agent that sends none only takes grants."""
    policy: Text = ""
    """The revision of the newest copy that it has of its door's policy."""
    wants_stranger_rate: bool = False


class Attempt(Message, frozen=True):
    """A badge was presented. It takes the place of the door's attempt before."""

    attempt: RandomId
    read_s: Seconds
    """On the server's clock, and never later than the truth."""
    card: Card | None = None
    """From the door's reader."""
    request: RandomId | None = None
    """Or from a `BadgeRequest`."""
    pin: Text | None = None
    """From the keypad. After a `PinRequest` it comes with that attempt's card."""

    def __repr__(self) -> str:
        return f"Attempt({self.attempt})"


class MissedVisit(Message, frozen=True):
    """Times on the server's clock, and nothing of a face. Sent until it is `Stored`."""

    id: RandomId
    what: Missed
    started_s: Seconds
    ended_s: Seconds
    card: Card | None = None
    holder: Text | None = None
    """The id of its holder, by the agent's copy of the policy."""
    access: AccessReason | None = None
    """If that copy decided."""


class DoorReport(Message, frozen=True):
    """Sent until it is `Stored`, to a server whose `Alive` has a `Notice`."""

    id: RandomId
    kind: DoorEventKind
    at_s: Seconds
    """On the server's clock."""


class Notice(Struct, frozen=True):
    """What an agent needs to run its door, beside its copy of the policy."""

    date_s: Seconds
    """The server's Unix time."""
    locked_down: bool
    """It does not wait for a new copy."""
    policy: Text = ""
    """The revision of the server's newest copy."""
    age_s: Seconds = 0.0
    """How long ago that copy was last known to be current."""
    stranger_rate: Text | None = None


class Alive(Message, frozen=True):
    """The answer to `Health`."""

    clock_s: Seconds | None = None
    """The server's steady clock."""
    ready: bool = True
    """It can store visits. If not, an agent moves to a server that can."""
    opens_doors: bool = False
    """No other server is sent an `Attempt` or a `MissedVisit`."""
    notice: Notice | None = None
    """For an agent that reports its door's state."""


class PolicyPart(Message, frozen=True):
    """Joined in order, the parts are a copy from `door.offline.encode_policy`. The first has the offset 0."""

    revision: Text
    offset: int
    data: bytes


class Receipt(Message, frozen=True):
    """The answer to a `Sighting`, once it has been judged or shed."""

    track: TrackId
    slow_down: bool
    """The visit is decided, and needs only enough crops to notice a change of face."""
    cue: Cue | None = None
    missed: bool = False
    """It had waited through an outage, so the server knows of no visit from it."""
    apart_s: Annotated[float, Meta(ge=0, le=60)] = 0.0
    """The least time that the server wants between this track's crops. `slow_down` may ask for more."""

    @property
    def pace_s(self) -> float:
        """What the two ask for together."""
        return SLOW_CROP_EVERY_S if self.slow_down else self.apart_s


class Verdict(Message, frozen=True):
    """The outcome of a replayed visit. It has no scores, which would let a stolen key probe the gallery."""

    track: TrackId
    time_s: Seconds
    """Of the last crop judged."""
    outcome: str
    person: str | None
    reason: str | None


class TrackClosed(Message, frozen=True):
    """The answer to `TrackEnd`, after the track's last `Verdict`."""

    track: TrackId


class BadgeRequest(Message, frozen=True):
    """A badge was presented through the API. The agent begins the attempt, since it times the grant."""

    request: RandomId
    is_command: bool = False
    """To unlock once, with no badge."""


class PinRequest(Message, frozen=True):
    attempt: RandomId | None
    """None for someone whose face was named."""


class Grant(Message, frozen=True):
    """Open once. It names no one, and has no time of the server's: the agent knows how old its cause is."""

    attempt: RandomId | None
    """None for a face alone."""
    crop: tuple[TrackId, Seconds] | None
    """The `track` and `time_s` of the sighting that decided it. None for a badge-only pass."""
    card: Card | None = None
    """For a panel, when the door's own reader has read none."""


class Denial(Message, frozen=True):
    """It gives no reason, which would let a stolen key or badge probe the rules."""

    attempt: RandomId | None
    """None for a face alone."""


class Stored(Message, frozen=True):
    """The answer to a `MissedVisit` or a `DoorReport`."""

    id: RandomId


class Refused(Message, frozen=True):
    """The server could not use a message, and carries on."""

    reason: Text
    detail: Text


Report: TypeAlias = MissedVisit | DoorReport
AgentMessage: TypeAlias = TrackStart | Sighting | TrackEnd | Health | Attempt | Report
DoorMessage: TypeAlias = BadgeRequest | PinRequest | Grant | Denial | PolicyPart
ServerMessage: TypeAlias = Alive | Receipt | Verdict | TrackClosed | Refused | Stored | DoorMessage
