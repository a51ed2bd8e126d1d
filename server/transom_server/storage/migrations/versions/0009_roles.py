"""An operator's doors, what each audited change was, and an index of the suspended."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    op.add_column("tokens", sa.Column("door_ids", sa.Text, nullable=False, server_default=""))
    op.add_column("audit", sa.Column("changes", sa.Text))
    owner = sa.ForeignKey("people.id", ondelete="CASCADE")
    op.create_table(
        "personal_changes",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("person_id", sa.Text, owner, nullable=False, index=True),
        sa.Column(
            "spacer", sa.LargeBinary, server_default=sa.text("(zeroblob(4096))") if is_sqlite else None
        ),
        sa.Column("changes", sa.Text, nullable=False),
    )
    if not is_sqlite:
        op.execute("ALTER TABLE personal_changes ALTER changes SET STATISTICS 0")
    which = sa.text("suspension IS NOT NULL")
    op.create_index(
        "ix_people_suspended", "people", ["expires_at"], sqlite_where=which, postgresql_where=which
    )
