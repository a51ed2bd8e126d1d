"""What the migrations have in common. Old galleries rely on each of these, so none may change."""

from typing import Any

import sqlalchemy as sa
from alembic import op


def is_sqlite() -> bool:
    return op.get_bind().dialect.name == "sqlite"


def required(name: str, kind: Any, *rest: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *rest, nullable=False, **options)


def text(name: str, *rest: Any, **options: Any) -> sa.Column[str]:
    return required(name, sa.Text, *rest, **options)


def flag(name: str) -> sa.Column[bool]:
    return required(name, sa.Boolean, server_default=sa.false())


def spacer() -> sa.Column[bytes]:
    zeros = sa.text("(zeroblob(4096))") if is_sqlite() else None
    return sa.Column("spacer", sa.LargeBinary, server_default=zeros)


def owner(column: str, **options: Any) -> sa.ForeignKey:
    return sa.ForeignKey(column, ondelete="CASCADE", **options)


def keep_no_samples(table: str, *columns: str) -> None:
    """Of personal data, in PostgreSQL's statistics."""
    for column in () if is_sqlite() else columns:
        op.execute(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")
