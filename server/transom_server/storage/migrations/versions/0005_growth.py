"""What keeps an enrolment and an erasure cheap at a large site."""

import sqlalchemy as sa
from alembic import op

from transom_server.storage.migrations.columns import is_sqlite

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("revision", sa.Column("only_person_id", sa.Text))
    if is_sqlite():
        with op.batch_alter_table("allowed", recreate="always", table_kwargs={"sqlite_with_rowid": False}):
            pass
