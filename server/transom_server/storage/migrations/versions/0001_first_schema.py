"""The first schema."""

import sqlalchemy as sa
from alembic import op

from transom_server.storage.migrations.columns import owner, required, spacer, text

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.bulk_insert(op.create_table("revision", required("number", sa.BigInteger)), [{"number": 0}])
    op.create_table(
        "people",
        text("id", primary_key=True),
        text("name_digest", unique=True),
        required("enrolled_at", sa.DateTime),
        required("consented_at", sa.DateTime),
        required("expires_at", sa.DateTime, index=True),
        spacer(),
        text("name"),
        text("consent"),
    )
    op.create_table(
        "looks",
        text("id", primary_key=True),
        text("person_id", owner("people.id"), index=True),
        required("enrolled_at", sa.DateTime),
        required("frames", sa.Integer),
        text("missing_poses"),
        spacer(),
        text("name"),
        required("crops", sa.LargeBinary),
    )
    op.create_table(
        "templates",
        text("look_id", owner("looks.id"), primary_key=True),
        text("expert", primary_key=True),
        text("version"),
        sa.Column("width", sa.Integer),
        spacer(),
        sa.Column("floats", sa.LargeBinary),
    )
    op.create_table(
        "cameras",
        text("name", primary_key=True),
        text("id", unique=True),
        text("public_key", unique=True),
        required("paired_at", sa.DateTime),
        sa.Column("revoked_at", sa.DateTime),
    )
    op.create_table(
        "allowed",
        text("camera", owner("cameras.name"), primary_key=True),
        text("person_id", owner("people.id"), primary_key=True, index=True),
    )
    op.create_table(
        "visits",
        required("number", SERIAL, primary_key=True),
        text("id", unique=True),
        text("camera", index=True),
        required("started_at", sa.DateTime),
        required("decided_at", sa.DateTime, index=True),
        text("outcome"),
        sa.Column("reason", sa.Text),
        sa.Column("person_id", sa.Text, sa.ForeignKey("people.id", ondelete="SET NULL"), index=True),
        sa.Column("score", sa.Double),
        required("allowed", sa.Boolean),
        required("tailgating", sa.Boolean),
        required("replayed", sa.Boolean),
        required("faces", sa.Integer),
        sa.Column("threshold", sa.Double),
        text("trail"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "outbox",
        required("number", SERIAL, primary_key=True),
        text("destination"),
        sa.Column("person_id", sa.Text, owner("people.id"), index=True),
        required("happened_at", sa.DateTime),
        required("due_at", sa.DateTime),
        required("attempts", sa.Integer),
        text("event"),
        sa.Index("ix_outbox_due", "destination", "due_at"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tokens",
        text("id", primary_key=True),
        text("name"),
        text("role"),
        text("digest", unique=True),
        required("created_at", sa.DateTime),
        sa.Column("revoked_at", sa.DateTime),
    )
    op.create_table(
        "audit",
        text("id", primary_key=True),
        required("at", sa.DateTime, index=True),
        text("action"),
        sa.Column("subject", sa.Text),
        sa.Column("actor", sa.Text),
    )
