"""Groups, badges, hours, closed days and each door's settings; and indexes for large sites."""

import sqlalchemy as sa
from alembic import op

from transom_server.storage.migrations.columns import flag, keep_no_samples, owner, required, spacer, text

revision = "0003"
down_revision = "0002"

PERSONAL = {"people": ("external_id", "external_digest"), "badges": ("number", "digest")}


def door() -> sa.ForeignKey:
    return owner("cameras.name", onupdate="CASCADE")


def upgrade() -> None:
    add_people()
    add_rules()
    add_decisions()
    add_indexes()
    op.add_column("revision", required("looks", sa.BigInteger, server_default="0"))
    for table, columns in PERSONAL.items():
        keep_no_samples(table, *columns)


def add_people() -> None:
    op.add_column("people", sa.Column("external_id", sa.Text))
    op.add_column("people", sa.Column("external_digest", sa.Text))
    op.add_column("people", flag("badge_only"))
    op.add_column("people", flag("home_assistant"))
    op.create_index("ix_people_badge_only", "people", ["badge_only"])
    op.create_index("ix_people_home_assistant", "people", ["home_assistant"])
    op.create_index("ix_people_external_digest", "people", ["external_digest"], unique=True)
    op.create_table(
        "badges",
        text("id", primary_key=True),
        text("person_id", owner("people.id"), index=True),
        text("digest", unique=True),
        required("issued_at", sa.DateTime),
        spacer(),
        text("number"),
    )
    op.create_table("groups", text("id", primary_key=True), text("name_digest", unique=True), text("name"))
    op.create_table(
        "members",
        text("group_id", owner("groups.id"), primary_key=True),
        text("person_id", owner("people.id"), primary_key=True, index=True),
    )


def add_rules() -> None:
    op.add_column("cameras", text("mode", server_default="badge_and_face"))
    op.add_column("cameras", required("cooldown_s", sa.Double, server_default="5"))
    op.add_column("cameras", flag("alert_picture"))
    # SQLite's constraints have no names, so they are given the ones that PostgreSQL chose.
    naming = {"fk": "%(table_name)s_%(column_0_name)s_fkey"}
    with op.batch_alter_table("allowed", naming_convention=naming) as allowed:
        allowed.add_column(sa.Column("hours", sa.Text))
        allowed.add_column(flag("on_closed_days"))
        allowed.drop_constraint("allowed_camera_fkey", type_="foreignkey")
        allowed.create_foreign_key(
            "allowed_camera_fkey", "cameras", ["camera"], ["name"], ondelete="CASCADE", onupdate="CASCADE"
        )
    op.create_table(
        "allowed_groups",
        text("camera", door(), primary_key=True),
        text("group_id", owner("groups.id"), primary_key=True, index=True),
        sa.Column("hours", sa.Text),
        flag("on_closed_days"),
    )
    op.create_table("site", text("time_zone"))
    op.create_table(
        "closed_days",
        text("id", primary_key=True),
        required("day", sa.Date, index=True),
        sa.Column("camera", sa.Text, door()),
    )


def add_decisions() -> None:
    for name in ("access", "group", "badge"):
        op.add_column("visits", sa.Column(name, sa.Text))
    op.add_column("visits", flag("granted"))
    op.add_column("visits", flag("late"))
    for table, on_delete in (("visits", "SET NULL"), ("outbox", "CASCADE")):
        holder = sa.ForeignKey("people.id", ondelete=on_delete, name=f"{table}_badge_holder_id_fkey")
        with op.batch_alter_table(table, table_kwargs={"sqlite_autoincrement": True}) as altered:
            altered.add_column(sa.Column("badge_holder_id", sa.Text, holder))
        op.create_index(f"ix_{table}_badge_holder_id", table, ["badge_holder_id"])
    op.add_column("audit", sa.Column("target", sa.Text))


def add_indexes() -> None:
    for column in ("camera", "person_id", "decided_at"):
        op.drop_index(f"ix_visits_{column}", "visits")
    op.create_index("ix_visits_in_order", "visits", ["decided_at", "number"])
    for column in ("camera", "person_id", "outcome", "allowed"):
        op.create_index(f"ix_visits_by_{column}", "visits", [column, "decided_at", "number"])
    op.create_index("ix_outbox_happened_at", "outbox", ["happened_at", "destination"])
    op.create_index("ix_audit_by_target", "audit", ["target", "at", "id"])
    for column in ("action", "subject"):
        op.create_index(f"ix_audit_{column}", "audit", [column])
