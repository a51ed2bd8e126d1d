"""How a door stands, and what can happen to it."""

from enum import StrEnum

from msgspec import Struct


class Line(StrEnum):
    """A door's inputs. The contact is active while the door is open."""

    CONTACT = "contact"
    EXIT_BUTTON = "exit_button"
    FIRE = "fire"
    TAMPER = "tamper"


class Release(StrEnum):
    """Why a lock is released."""

    FIRE = "fire"
    EXIT_BUTTON = "exit_button"
    HOLD = "hold"
    SCHEDULE = "schedule"
    COMMAND = "command"
    GRANT = "grant"


class DoorState(Struct, frozen=True):
    """As the door's agent knows it."""

    release: Release | None = None
    """None while it is locked, and behind a panel, which has the lock."""
    is_open: bool | None = None
    """None if it has no contact."""
    forced_open: bool = False
    held_open: bool = False
    """For longer than the door's limit. Both alarms last until it closes."""
    fire: bool = False
    tamper: bool = False
    locked_down: bool = False


class DoorEventKind(StrEnum):
    OPENED = "opened"
    CLOSED = "closed"
    FORCED_OPEN = "forced_open"
    """In place of `opened`, if nothing had released the lock."""
    HELD_OPEN = "held_open"
    NOT_OPENED = "not_opened"
    """It was granted or unlocked once, and locked again without having been opened."""
    EXIT_BUTTON = "exit_button"
    UNLOCKED = "unlocked"
    """By a command, a hold or the schedule."""
    LOCKED = "locked"
    """A hold or the schedule has ended."""
    FIRE = "fire"
    FIRE_ENDED = "fire_ended"
    TAMPER = "tamper"
    TAMPER_ENDED = "tamper_ended"
    BADGE_REFUSED = "badge_refused"
    """Or a PIN."""

    @property
    def is_alert(self) -> bool:
        return self in ("forced_open", "held_open", "fire", "tamper", "badge_refused")
