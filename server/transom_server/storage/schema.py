"""The tables as they are today. Each change here needs a migration and a new `VERSION`."""

import secrets
from datetime import UTC, date, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    Double,
    FetchedValue,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
    text,
    true,
)

VERSION = "0013"

NEVER = datetime(9000, 1, 1, tzinfo=UTC)
"""The expiry of someone with no face, and so no consent."""


def new_id() -> str:
    return secrets.token_hex(12)


def now() -> datetime:
    return datetime.now(UTC)


def stored_columns(table: Table) -> list[Column[Any]]:
    """Those to copy from one database to another."""
    return [column for column in table.columns if column.name != "spacer"]


class UtcDateTime(TypeDecorator[datetime]):
    """Aware in Python and UTC in the database, since SQLite keeps no time zone."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def spacer() -> Column[bytes]:
    """A page of zeros, which the database fills in. Personal data goes in the columns after it.

    SQLite keeps the start of a row in its B-tree, and rebalancing can leave copies there that
    `secure_delete` never sees. The rest of a row is in overflow pages, which never move and are zeroed
    when freed. So erasure is complete without a VACUUM, which would lock a large gallery for many seconds.

    In PostgreSQL those columns need `SET STATISTICS 0`, or `pg_stats` keeps samples of them.
    """
    return Column("spacer", LargeBinary, server_default=FetchedValue())


def flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default=false())


def days(prefix: str = "") -> list[Column[date]]:
    return [Column(f"{prefix}{end}_day", Date) for end in ("first", "last")]


def door() -> ForeignKey:
    return ForeignKey("doors.id", ondelete="CASCADE", onupdate="CASCADE")


Serial = BigInteger().with_variant(Integer, "sqlite")

metadata = MetaData()
_SUSPENDED = text("suspension IS NOT NULL")

revision = Table(
    "revision",
    metadata,
    Column("number", BigInteger, nullable=False),
    Column("looks", BigInteger, nullable=False, server_default="0"),  # Only changes that may touch a face.
    Column("only_person_id", Text),  # If the last of those concerned no one else.
)

_LEARNS = "learning IS NOT NULL"

people = Table(
    "people",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name_digest", Text, nullable=False, unique=True),
    Column("enrolled_at", UtcDateTime, nullable=False),
    Column("consented_at", UtcDateTime, nullable=False),
    Column("expires_at", UtcDateTime, nullable=False, index=True),
    spacer(),
    Column("name", Text, nullable=False),
    Column("consent", Text, nullable=False),  # Empty until they have a face.
    Column("external_id", Text),
    Column("external_digest", Text, index=True, unique=True),
    flag("badge_only"),
    flag("home_assistant"),
    Column("suspension", Text),  # Why an admin or a roster suspended them.
    *days(),
    *days("pass_"),
    Column("pin_hash", Text),
    Column("learning", Text),  # How they agreed to learned looks, if they did.
    Column("wrong_pins", Integer, nullable=False, server_default="0"),
    Column("wrong_pins_at", UtcDateTime),
    Index("ix_people_learning", "id", sqlite_where=text(_LEARNS), postgresql_where=text(_LEARNS)),
    Index("ix_people_badge_only", "badge_only"),
    Index("ix_people_home_assistant", "home_assistant"),
    Index("ix_people_suspended", "expires_at", sqlite_where=_SUSPENDED, postgresql_where=_SUSPENDED),
)

badges = Table(
    "badges",
    metadata,
    Column("id", Text, primary_key=True),
    Column("person_id", Text, ForeignKey("people.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("issued_at", UtcDateTime, nullable=False),
    spacer(),
    Column("number", Text, nullable=False),
    Column("revoked_at", UtcDateTime),
    *days(),
)

groups = Table(
    "groups",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name_digest", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
)

members = Table(
    "members",
    metadata,
    Column("group_id", Text, ForeignKey("groups.id", ondelete="CASCADE"), primary_key=True),
    Column("person_id", Text, ForeignKey("people.id", ondelete="CASCADE"), primary_key=True, index=True),
)

earlier_consents = Table(
    "earlier_consents",
    metadata,
    Column("person_id", Text, ForeignKey("people.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("consented_at", UtcDateTime, nullable=False),
    Column("expires_at", UtcDateTime, nullable=False),
    spacer(),
    Column("consent", Text, nullable=False),
)

suspensions = Table(
    "suspensions",
    metadata,
    Column("person_id", Text, ForeignKey("people.id", ondelete="CASCADE"), primary_key=True),
    Column("since_s", Double, nullable=False),  # The running time at which a server found them expired.
)

clock_readings = Table(
    "clock_readings",
    metadata,
    Column("running_s", Double, nullable=False, index=True),
    Column("offset_s", Double, nullable=False),  # The host's Unix time, less the running time.
)

looks = Table(
    "looks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("person_id", Text, ForeignKey("people.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("enrolled_at", UtcDateTime, nullable=False),
    Column("frames", Integer, nullable=False),
    Column("missing_poses", Text, nullable=False),
    spacer(),
    Column("name", Text, nullable=False),
    Column("crops", LargeBinary, nullable=False),
    Column("focal_px", Double),  # Only a learned look has one.
)

invitations = Table(
    "invitations",
    metadata,
    Column("person_id", Text, ForeignKey("people.id", ondelete="CASCADE"), primary_key=True),
    Column("consented_at", UtcDateTime, nullable=False),
    Column("expires_at", UtcDateTime, nullable=False),
    Column("ends_at", UtcDateTime, index=True),  # Null while there is only the consent.
    Column("days", Integer, nullable=False),
    flag("needs_approval"),
    Column("days_lost", Integer, nullable=False),
    Column("setback", Text),
    spacer(),
    Column("consent", Text, nullable=False),
)

invited_visits = Table(
    "invited_visits",
    metadata,
    Column("id", Text, primary_key=True),
    Column(
        "person_id", Text, ForeignKey("invitations.person_id", ondelete="CASCADE"), nullable=False, index=True
    ),
    Column("seen_at", UtcDateTime, nullable=False),
    Column("day", Date, nullable=False),
    Column("camera", Text, nullable=False),
    Column("version", Text, nullable=False),  # This, the width and the floats are the shape template's.
    Column("width", Integer, nullable=False),
    spacer(),
    Column("floats", LargeBinary, nullable=False),
    Column("crops", LargeBinary, nullable=False),
)

templates = Table(
    "templates",
    metadata,
    Column("look_id", Text, ForeignKey("looks.id", ondelete="CASCADE"), primary_key=True),
    Column("expert", Text, primary_key=True),
    Column("version", Text, nullable=False),
    Column("width", Integer),
    spacer(),
    Column("floats", LargeBinary),
)

doors = Table(
    "doors",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("first_name", Text, nullable=False, unique=True),
    Column("mode", Text, nullable=False, server_default="badge_and_face"),
    Column("cooldown_s", Double, nullable=False, server_default="5"),
    flag("alert_picture"),
    Column("takes_passes", Boolean, nullable=False, server_default=true()),
    Column("timed_modes", JSON, nullable=False, server_default="[]"),
    Column("unlock_hours", Text),
    flag("first_person_in"),
    Column("held_open_s", Double, nullable=False, server_default="30"),
    Column("offline_mode", Text),
    Column("offline_hours", Double, nullable=False, server_default="72"),
    Column("hold_until", Text),
    flag("locked_down"),
    flag("mqtt_commands"),
)

cameras = Table(
    "cameras",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("first_name", Text, nullable=False, unique=True),
    Column("door_id", Text, door(), nullable=False),
    Column("public_key", Text, nullable=False),
    Column("paired_at", UtcDateTime, nullable=False),
    Column("revoked_at", UtcDateTime),
    Column("last_seen_at", UtcDateTime),
    Column("agent_version", Text),
    Column("stranger_scores", Text),
    Column("door_state", Text),
)

person_rules = Table(
    "person_rules",
    metadata,
    Column("door_id", Text, door(), primary_key=True),
    Column("person_id", Text, ForeignKey("people.id", ondelete="CASCADE"), primary_key=True, index=True),
    Column("hours", Text),
    flag("on_closed_days"),
    *days(),
    sqlite_with_rowid=False,  # An erasure then rewrites one page for each door, and not two.
)

group_rules = Table(
    "group_rules",
    metadata,
    Column("door_id", Text, door(), primary_key=True),
    Column("group_id", Text, ForeignKey("groups.id", ondelete="CASCADE"), primary_key=True, index=True),
    Column("hours", Text),
    flag("on_closed_days"),
    *days(),
)

restrictions = Table(
    "restrictions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("subject", Text),
    Column("target", Text),
    Column("value", Text),
)

roster_mapping = Table(
    "roster_mapping",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("text", Text, primary_key=True),
    Column("meaning", Text, nullable=False),
)

site = Table("site", metadata, Column("time_zone", Text, nullable=False))

closed_days = Table(
    "closed_days",
    metadata,
    Column("id", Text, primary_key=True),
    Column("day", Date, nullable=False, index=True),
    Column("door_id", Text, door()),
)

visits = Table(
    "visits",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("camera", Text, nullable=False),  # Its `first_name`.
    Column("started_at", UtcDateTime, nullable=False),
    Column("decided_at", UtcDateTime, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("reason", Text),
    Column("person_id", Text, ForeignKey("people.id", ondelete="SET NULL")),
    Column("score", Double),
    Column("allowed", Boolean, nullable=False),
    Column("tailgating", Boolean, nullable=False),
    Column("replayed", Boolean, nullable=False),
    Column("faces", Integer, nullable=False),
    Column("threshold", Double),
    Column("trail", Text, nullable=False),
    Column("access", Text),
    Column("group", Text),
    Column("badge", Text),
    flag("granted"),
    flag("late"),
    Column("badge_holder_id", Text, ForeignKey("people.id", ondelete="SET NULL"), index=True),
    flag("misnamed"),
    Column("door_id", Text),
    Index("ix_visits_in_order", "decided_at", "number"),
    *(
        Index(f"ix_visits_by_{column}", column, "decided_at", "number")
        for column in ("camera", "door_id", "person_id", "outcome", "allowed", "misnamed")
    ),
    sqlite_autoincrement=True,
)

door_events = Table(
    "door_events",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("alert", Boolean, nullable=False),
    Column("camera", Text, nullable=False),  # Its `first_name`.
    Column("door_id", Text),
    Column("happened_at", UtcDateTime, nullable=False),
    Column("visit_id", Text),
    Column("access", Text),
    flag("late"),
    Index("ix_door_events_in_order", "happened_at", "id"),
    *(
        Index(f"ix_door_events_by_{column}", column, "happened_at", "id")
        for column in ("door_id", "alert", "kind")
    ),
)

commands = Table(
    "commands",
    metadata,
    Column("id", Text, primary_key=True),
    Column("door_id", Text, nullable=False),
    Column("given_at", UtcDateTime, nullable=False, index=True),
    Column("stage", Text, nullable=False),
    Column("refusal", Text),
)

outbox = Table(
    "outbox",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("destination", Text, nullable=False),
    Column("person_id", Text, ForeignKey("people.id", ondelete="CASCADE"), index=True),
    Column("happened_at", UtcDateTime, nullable=False),
    Column("due_at", UtcDateTime, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("event", Text, nullable=False),
    Column("badge_holder_id", Text, ForeignKey("people.id", ondelete="CASCADE"), index=True),
    Index("ix_outbox_happened_at", "happened_at", "destination"),
    Index("ix_outbox_due", "destination", "due_at"),
    sqlite_autoincrement=True,
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("created_at", UtcDateTime, nullable=False),
    Column("revoked_at", UtcDateTime),
    Column("door_ids", Text, nullable=False, server_default=""),  # With spaces between.
)

audit = Table(
    "audit",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", UtcDateTime, nullable=False, index=True),
    Column("action", Text, nullable=False),
    Column("subject", Text, index=True),
    Column("actor", Text),
    Column("target", Text),
    Column("changes", Text),
    *(Index(f"ix_audit_by_{column}", column, "at", "id") for column in ("target", "action", "actor")),
)

personal_changes = Table(
    "personal_changes",
    metadata,
    Column("id", Text, primary_key=True),  # That of the audit's entry.
    Column("person_id", Text, ForeignKey("people.id", ondelete="CASCADE"), nullable=False, index=True),
    spacer(),
    Column("changes", Text, nullable=False),
)
