"""Why someone may pass, or may not."""

from enum import StrEnum


class AccessReason(StrEnum):
    ALWAYS = "always"
    """They, or a group of theirs, have a rule at this door that always holds."""
    IN_HOURS = "in_hours"

    NOT_RECOGNIZED = "not_recognized"
    NO_RULE = "no_rule"
    OUTSIDE_HOURS = "outside_hours"
    CLOSED_DAY = "closed_day"
    SUSPENDED = "suspended"
    """By an admin or a roster, or because their consent has ended."""
    OUTSIDE_DAYS = "outside_days"
    """It is before their first day, or after their last."""
    RULE_OUTSIDE_DAYS = "rule_outside_days"
    BADGE_OUTSIDE_DAYS = "badge_outside_days"
    CAMERA_REVOKED = "camera_revoked"
    LATE = "late"
    """The rules allowed it, but the event is too old to act on."""

    UNKNOWN_BADGE = "unknown_badge"
    NOT_ENROLLED = "not_enrolled"
    """The badge's holder has neither a face to compare with nor a badge-only pass."""
    WRONG_FACE = "wrong_face"
    """The face in view is not the badge holder's."""
    NO_FACE = "no_face"
    SPOOF = "spoof"
    SOMEONE_NEARER = "someone_nearer"
    """A face alone would have opened the door for whoever stood in front of it."""
    WRONG_PIN = "wrong_pin"
    """Also if they have none."""
    PIN_BLOCKED = "pin_blocked"
    """After too many wrong ones, their PIN is not tried at this door for a while."""

    LOCKDOWN = "lockdown"
    PIN_NEEDED = "pin_needed"
    BADGE_NEEDED = "badge_needed"
    """The rules allow it, but this door does not open to a face alone."""
    REPORT_ONLY = "report_only"
    COOLDOWN = "cooldown"
    NO_CARD = "no_card"
    """The door's panel needs a card, and no badge of theirs can be made into one."""
    SERVER_AWAY = "server_away"
    PASSED_ON = "passed_on"
    """While the server was away, the badge went to the panel with no face checked."""

    @property
    def allows(self) -> bool:
        return self in (AccessReason.ALWAYS, AccessReason.IN_HOURS)
