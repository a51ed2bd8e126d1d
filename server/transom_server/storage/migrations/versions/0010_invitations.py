"""Enrolling at the door, and learned looks."""

import sqlalchemy as sa
from alembic import op

from transom_server.storage.migrations.columns import flag, keep_no_samples, owner, required, spacer, text

revision = "0010"
down_revision = "0009"

PERSONAL = {"people": ("learning",), "invitations": ("consent",), "invited_visits": ("floats", "crops")}


def upgrade() -> None:
    op.add_column("people", sa.Column("learning", sa.Text))
    learns = sa.text("learning IS NOT NULL")
    op.create_index("ix_people_learning", "people", ["id"], sqlite_where=learns, postgresql_where=learns)
    op.add_column("looks", sa.Column("focal_px", sa.Double))
    op.create_table(
        "invitations",
        text("person_id", owner("people.id"), primary_key=True),
        required("consented_at", sa.DateTime),
        required("expires_at", sa.DateTime),
        sa.Column("ends_at", sa.DateTime, index=True),
        required("days", sa.Integer),
        flag("needs_approval"),
        required("days_lost", sa.Integer),
        sa.Column("setback", sa.Text),
        spacer(),
        text("consent"),
    )
    op.create_table(
        "invited_visits",
        text("id", primary_key=True),
        text("person_id", owner("invitations.person_id"), index=True),
        required("seen_at", sa.DateTime),
        required("day", sa.Date),
        text("camera"),
        text("version"),
        required("width", sa.Integer),
        spacer(),
        required("floats", sa.LargeBinary),
        required("crops", sa.LargeBinary),
    )
    for table, columns in PERSONAL.items():
        keep_no_samples(table, *columns)
