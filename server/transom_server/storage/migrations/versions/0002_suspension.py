"""Expiry suspends, earlier consents are kept, and PostgreSQL keeps no samples of personal data."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

PERSONAL = {
    "people": {"name": "text", "name_digest": "text", "consent": "text"},
    "earlier_consents": {"consent": "text"},
    "looks": {"name": "text", "crops": "bytea"},
    "templates": {"floats": "bytea"},
}


def person() -> sa.ForeignKey:
    return sa.ForeignKey("people.id", ondelete="CASCADE")


def upgrade() -> None:
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    op.create_table(
        "earlier_consents",
        sa.Column("person_id", sa.Text, person(), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("consented_at", sa.DateTime, nullable=False),
        sa.Column("expires_at", sa.DateTime, nullable=False),
        sa.Column(
            "spacer", sa.LargeBinary, server_default=sa.text("(zeroblob(4096))") if is_sqlite else None
        ),
        sa.Column("consent", sa.Text, nullable=False),
    )
    op.create_table(
        "suspensions",
        sa.Column("person_id", sa.Text, person(), primary_key=True),
        sa.Column("since_s", sa.Double, nullable=False),
    )
    op.create_table(
        "clock_readings",
        sa.Column("running_s", sa.Double, nullable=False, index=True),
        sa.Column("offset_s", sa.Double, nullable=False),
    )
    for table, columns in () if is_sqlite else PERSONAL.items():
        for column, kind in columns.items():
            # Restating the type drops the samples that pg_stats has. It needs no rewrite and no superuser.
            op.execute(f"ALTER TABLE {table} ALTER {column} TYPE {kind}, ALTER {column} SET STATISTICS 0")
