"""The count of each person's wrong PINs, which no restart clears."""

import sqlalchemy as sa
from alembic import op

from transom_server.storage.migrations.columns import required

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("people", required("wrong_pins", sa.Integer, server_default="0"))
    op.add_column("people", sa.Column("wrong_pins_at", sa.DateTime))
