"""A door's factors, schedule, lockdown and state; PINs; door events and commands."""

import sqlalchemy as sa
from alembic import op

from transom_server.storage.migrations.columns import flag, keep_no_samples, required, text

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    add_settings()
    op.add_column("cameras", sa.Column("door_state", sa.Text))
    op.add_column("people", sa.Column("pin_hash", sa.Text))
    keep_no_samples("people", "pin_hash")
    op.create_table(
        "door_events",
        sa.Column("id", sa.Text, primary_key=True),
        text("kind"),
        required("alert", sa.Boolean),
        text("camera"),
        sa.Column("door_id", sa.Text),
        required("happened_at", sa.DateTime),
        sa.Column("visit_id", sa.Text),
        sa.Column("access", sa.Text),
        flag("late"),
    )
    op.create_index("ix_door_events_in_order", "door_events", ["happened_at", "id"])
    for column in ("door_id", "alert"):
        op.create_index(f"ix_door_events_by_{column}", "door_events", [column, "happened_at", "id"])
    op.create_table(
        "commands",
        sa.Column("id", sa.Text, primary_key=True),
        text("door_id"),
        required("given_at", sa.DateTime, index=True),
        text("stage"),
        sa.Column("refusal", sa.Text),
    )


def add_settings() -> None:
    op.add_column("doors", required("takes_passes", sa.Boolean, server_default=sa.true()))
    for name in ("first_person_in", "locked_down", "mqtt_commands"):
        op.add_column("doors", flag(name))
    for name in ("unlock_hours", "offline_mode", "hold_until"):
        op.add_column("doors", sa.Column(name, sa.Text))
    for name, default in (("held_open_s", "30"), ("offline_hours", "72")):
        op.add_column("doors", sa.Column(name, sa.Double, nullable=False, server_default=default))
    op.add_column("doors", required("timed_modes", sa.JSON, server_default="[]"))
