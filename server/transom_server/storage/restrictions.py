"""Changes that may narrow access. A database that lacks one, as an older backup does, has to repeat it."""

from dataclasses import dataclass, field
from enum import StrEnum

from transom_server.storage.schema import new_id


class Restricted(StrEnum):
    MEMBERSHIP = "membership"
    """The subject left the target, a group."""
    RULE = "rule"
    """The subject's rule at the target, a door, was removed or changed."""
    PASS = "pass"
    SUSPENSION = "suspension"
    DAYS = "days"
    """Of a person or a badge. The value is `FIRST/LAST`."""
    PASS_DAYS = "pass_days"
    CONSENT = "consent"
    """The value is its expiry."""
    ADVANCE_CONSENT = "advance_consent"
    INVITATION = "invitation"
    LEARNING = "learning"
    PIN = "pin"
    """It was changed or cleared."""
    MODE = "mode"
    """Only an upgrade writes this."""
    SETTINGS = "settings"
    """Of a door. The value is JSON, quoted as in a URL."""
    CAMERA = "camera"
    """It was moved to the target."""
    CLOSED_DAY = "closed_day"
    TIME_ZONE = "time_zone"


@dataclass(frozen=True)
class Restriction:
    """It holds no name, reason or badge's number, since it outlives an erasure."""

    kind: str
    subject: str | None = None
    target: str | None = None
    value: str | None = None
    id: str = field(default_factory=new_id)
