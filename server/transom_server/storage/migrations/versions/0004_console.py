"""Cameras that can be renamed and remember when they were last seen, and visits marked as wrongly named."""

import sqlalchemy as sa
from alembic import op

from transom_server.storage.migrations.columns import flag

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("cameras", sa.Column("topic_name", sa.Text))
    op.add_column("cameras", sa.Column("last_seen_at", sa.DateTime))
    op.add_column("cameras", sa.Column("agent_version", sa.Text))
    op.add_column("visits", flag("misnamed"))
    op.create_index("ix_visits_by_misnamed", "visits", ["misnamed", "decided_at", "number"])
