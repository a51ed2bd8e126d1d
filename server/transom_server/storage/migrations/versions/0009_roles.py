"""An operator's doors, what each audited change was, and an index of the suspended."""

import sqlalchemy as sa
from alembic import op

from transom_server.storage.migrations.columns import keep_no_samples, owner, spacer, text

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("tokens", text("door_ids", server_default=""))
    op.add_column("audit", sa.Column("changes", sa.Text))
    op.create_table(
        "personal_changes",
        sa.Column("id", sa.Text, primary_key=True),
        text("person_id", owner("people.id"), index=True),
        spacer(),
        text("changes"),
    )
    keep_no_samples("personal_changes", "changes")
    which = sa.text("suspension IS NOT NULL")
    op.create_index(
        "ix_people_suspended", "people", ["expires_at"], sqlite_where=which, postgresql_where=which
    )
