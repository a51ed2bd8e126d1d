"""Expiry suspends, earlier consents are kept, and PostgreSQL keeps no samples of personal data."""

import sqlalchemy as sa
from alembic import op

from transom_server.storage.migrations.columns import is_sqlite, owner, required, spacer, text

revision = "0002"
down_revision = "0001"

PERSONAL = {
    "people": {"name": "text", "name_digest": "text", "consent": "text"},
    "earlier_consents": {"consent": "text"},
    "looks": {"name": "text", "crops": "bytea"},
    "templates": {"floats": "bytea"},
}


def upgrade() -> None:
    op.create_table(
        "earlier_consents",
        sa.Column("person_id", sa.Text, owner("people.id"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        required("consented_at", sa.DateTime),
        required("expires_at", sa.DateTime),
        spacer(),
        text("consent"),
    )
    op.create_table(
        "suspensions",
        sa.Column("person_id", sa.Text, owner("people.id"), primary_key=True),
        required("since_s", sa.Double),
    )
    op.create_table(
        "clock_readings",
        required("running_s", sa.Double, index=True),
        required("offset_s", sa.Double),
    )
    for table, columns in () if is_sqlite() else PERSONAL.items():
        for column, kind in columns.items():
            # Restating the type drops the samples that pg_stats has. It needs no rewrite and no superuser.
            op.execute(f"ALTER TABLE {table} ALTER {column} TYPE {kind}, ALTER {column} SET STATISTICS 0")
