"""The tables as they are today. Each change here needs a migration and a new `VERSION`."""

import secrets
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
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
)

VERSION = "0002"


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


Serial = BigInteger().with_variant(Integer, "sqlite")

metadata = MetaData()

revision = Table("revision", metadata, Column("number", BigInteger, nullable=False))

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
    Column("consent", Text, nullable=False),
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

cameras = Table(
    "cameras",
    metadata,
    Column("name", Text, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("public_key", Text, nullable=False, unique=True),
    Column("paired_at", UtcDateTime, nullable=False),
    Column("revoked_at", UtcDateTime),
)

allowed = Table(
    "allowed",
    metadata,
    Column("camera", Text, ForeignKey("cameras.name", ondelete="CASCADE"), primary_key=True),
    Column("person_id", Text, ForeignKey("people.id", ondelete="CASCADE"), primary_key=True, index=True),
)

visits = Table(
    "visits",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("camera", Text, nullable=False, index=True),
    Column("started_at", UtcDateTime, nullable=False),
    Column("decided_at", UtcDateTime, nullable=False, index=True),
    Column("outcome", Text, nullable=False),
    Column("reason", Text),
    Column("person_id", Text, ForeignKey("people.id", ondelete="SET NULL"), index=True),
    Column("score", Double),
    Column("allowed", Boolean, nullable=False),
    Column("tailgating", Boolean, nullable=False),
    Column("replayed", Boolean, nullable=False),
    Column("faces", Integer, nullable=False),
    Column("threshold", Double),
    Column("trail", Text, nullable=False),
    sqlite_autoincrement=True,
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
)

audit = Table(
    "audit",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", UtcDateTime, nullable=False, index=True),
    Column("action", Text, nullable=False),
    Column("subject", Text),
    Column("actor", Text),
)
