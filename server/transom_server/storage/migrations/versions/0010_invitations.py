"""Enrolling at the door, and learned looks."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

PERSONAL = {"people": ("learning",), "invitations": ("consent",), "invited_visits": ("floats", "crops")}


def column(name: str, kind: Any, *rest: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *rest, nullable=False, **options)


def upgrade() -> None:
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    zeros = sa.text("(zeroblob(4096))") if is_sqlite else None
    op.add_column("people", sa.Column("learning", sa.Text))
    learns = sa.text("learning IS NOT NULL")
    op.create_index("ix_people_learning", "people", ["id"], sqlite_where=learns, postgresql_where=learns)
    op.add_column("looks", sa.Column("focal_px", sa.Double))
    op.create_table(
        "invitations",
        column("person_id", sa.Text, sa.ForeignKey("people.id", ondelete="CASCADE"), primary_key=True),
        column("consented_at", sa.DateTime),
        column("expires_at", sa.DateTime),
        sa.Column("ends_at", sa.DateTime, index=True),
        column("days", sa.Integer),
        column("needs_approval", sa.Boolean, server_default=sa.false()),
        column("days_lost", sa.Integer),
        sa.Column("setback", sa.Text),
        sa.Column("spacer", sa.LargeBinary, server_default=zeros),
        column("consent", sa.Text),
    )
    op.create_table(
        "invited_visits",
        column("id", sa.Text, primary_key=True),
        column("person_id", sa.Text, sa.ForeignKey("invitations.person_id", ondelete="CASCADE"), index=True),
        column("seen_at", sa.DateTime),
        column("day", sa.Date),
        column("camera", sa.Text),
        column("version", sa.Text),
        column("width", sa.Integer),
        sa.Column("spacer", sa.LargeBinary, server_default=zeros),
        column("floats", sa.LargeBinary),
        column("crops", sa.LargeBinary),
    )
    for table, columns in () if is_sqlite else PERSONAL.items():
        for name in columns:
            op.execute(f"ALTER TABLE {table} ALTER {name} SET STATISTICS 0")
