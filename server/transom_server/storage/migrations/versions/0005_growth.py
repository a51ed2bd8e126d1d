"""What keeps an enrolment and an erasure cheap at a large site."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("revision", sa.Column("only_person_id", sa.Text))
    if op.get_bind().dialect.name == "sqlite":
        with op.batch_alter_table("allowed", recreate="always", table_kwargs={"sqlite_with_rowid": False}):
            pass
