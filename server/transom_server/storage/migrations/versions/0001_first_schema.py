"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def required(name: str, kind: Any, *rest: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *rest, nullable=False, **options)


def spacer() -> sa.Column[bytes]:
    zeros = sa.text("(zeroblob(4096))") if op.get_bind().dialect.name == "sqlite" else None
    return sa.Column("spacer", sa.LargeBinary, server_default=zeros)


def owner(column: str) -> sa.ForeignKey:
    return sa.ForeignKey(column, ondelete="CASCADE")


def upgrade() -> None:
    op.bulk_insert(op.create_table("revision", required("number", sa.BigInteger)), [{"number": 0}])
    op.create_table(
        "people",
        required("id", sa.Text, primary_key=True),
        required("name_digest", sa.Text, unique=True),
        required("enrolled_at", sa.DateTime),
        required("consented_at", sa.DateTime),
        required("expires_at", sa.DateTime, index=True),
        spacer(),
        required("name", sa.Text),
        required("consent", sa.Text),
    )
    op.create_table(
        "looks",
        required("id", sa.Text, primary_key=True),
        required("person_id", sa.Text, owner("people.id"), index=True),
        required("enrolled_at", sa.DateTime),
        required("frames", sa.Integer),
        required("missing_poses", sa.Text),
        spacer(),
        required("name", sa.Text),
        required("crops", sa.LargeBinary),
    )
    op.create_table(
        "templates",
        required("look_id", sa.Text, owner("looks.id"), primary_key=True),
        required("expert", sa.Text, primary_key=True),
        required("version", sa.Text),
        sa.Column("width", sa.Integer),
        spacer(),
        sa.Column("floats", sa.LargeBinary),
    )
    op.create_table(
        "cameras",
        required("name", sa.Text, primary_key=True),
        required("id", sa.Text, unique=True),
        required("public_key", sa.Text, unique=True),
        required("paired_at", sa.DateTime),
        sa.Column("revoked_at", sa.DateTime),
    )
    op.create_table(
        "allowed",
        required("camera", sa.Text, owner("cameras.name"), primary_key=True),
        required("person_id", sa.Text, owner("people.id"), primary_key=True, index=True),
    )
    op.create_table(
        "visits",
        required("number", SERIAL, primary_key=True),
        required("id", sa.Text, unique=True),
        required("camera", sa.Text, index=True),
        required("started_at", sa.DateTime),
        required("decided_at", sa.DateTime, index=True),
        required("outcome", sa.Text),
        sa.Column("reason", sa.Text),
        sa.Column("person_id", sa.Text, sa.ForeignKey("people.id", ondelete="SET NULL"), index=True),
        sa.Column("score", sa.Double),
        required("allowed", sa.Boolean),
        required("tailgating", sa.Boolean),
        required("replayed", sa.Boolean),
        required("faces", sa.Integer),
        sa.Column("threshold", sa.Double),
        required("trail", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "outbox",
        required("number", SERIAL, primary_key=True),
        required("destination", sa.Text),
        sa.Column("person_id", sa.Text, owner("people.id"), index=True),
        required("happened_at", sa.DateTime),
        required("due_at", sa.DateTime),
        required("attempts", sa.Integer),
        required("event", sa.Text),
        sa.Index("ix_outbox_due", "destination", "due_at"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tokens",
        required("id", sa.Text, primary_key=True),
        required("name", sa.Text),
        required("role", sa.Text),
        required("digest", sa.Text, unique=True),
        required("created_at", sa.DateTime),
        sa.Column("revoked_at", sa.DateTime),
    )
    op.create_table(
        "audit",
        required("id", sa.Text, primary_key=True),
        required("at", sa.DateTime, index=True),
        required("action", sa.Text),
        sa.Column("subject", sa.Text),
        sa.Column("actor", sa.Text),
    )
