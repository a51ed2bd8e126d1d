"""The count of each person's wrong PINs, which no restart clears."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("people", sa.Column("wrong_pins", sa.Integer, nullable=False, server_default="0"))
    op.add_column("people", sa.Column("wrong_pins_at", sa.DateTime))
