"""A door's factors, schedule, lockdown and state; PINs; door events and commands."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def upgrade() -> None:
    add_settings()
    op.add_column("cameras", sa.Column("door_state", sa.Text))
    op.add_column("people", sa.Column("pin_hash", sa.Text))
    if op.get_bind().dialect.name != "sqlite":
        op.execute("ALTER TABLE people ALTER pin_hash SET STATISTICS 0")
    op.create_table(
        "door_events",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("alert", sa.Boolean, nullable=False),
        sa.Column("camera", sa.Text, nullable=False),
        sa.Column("door_id", sa.Text),
        sa.Column("happened_at", sa.DateTime, nullable=False),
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
        sa.Column("door_id", sa.Text, nullable=False),
        sa.Column("given_at", sa.DateTime, nullable=False, index=True),
        sa.Column("stage", sa.Text, nullable=False),
        sa.Column("refusal", sa.Text),
    )


def add_settings() -> None:
    op.add_column("doors", sa.Column("takes_passes", sa.Boolean, nullable=False, server_default=sa.true()))
    for name in ("first_person_in", "locked_down", "mqtt_commands"):
        op.add_column("doors", flag(name))
    for name in ("unlock_hours", "offline_mode", "hold_until"):
        op.add_column("doors", sa.Column(name, sa.Text))
    for name, default in (("held_open_s", "30"), ("offline_hours", "72")):
        op.add_column("doors", sa.Column(name, sa.Double, nullable=False, server_default=default))
    op.add_column("doors", sa.Column("timed_modes", sa.JSON, nullable=False, server_default="[]"))
