"""How connections to SQLite and to PostgreSQL are set up."""

import sqlite3
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, event, exc, make_url

from transom_protocol.errors import UsageError

JOURNAL_BYTES = 4 * 2**20
"""Where SQLite's own checkpoints would begin."""
SQLITE_PRAGMAS = (
    "page_size = 4096",  # The size of `schema.spacer`.
    "foreign_keys = ON",
    "secure_delete = ON",
    "synchronous = FULL",
    "temp_store = MEMORY",
    "wal_autocheckpoint = 0",  # See `Database._journal_lock`.
    f"journal_size_limit = {JOURNAL_BYTES}",
)


def sqlite_engine(file: Path, patience_s: float) -> Engine:
    engine = create_engine(
        # With mode=rw, a new connection cannot make an empty file in place of one that was removed.
        URL.create("sqlite", database=file.absolute().as_uri(), query={"mode": "rw", "uri": "true"}),
        connect_args={"timeout": patience_s, "isolation_level": None},
        max_overflow=-1,
        hide_parameters=True,
    )
    event.listen(engine, "connect", lambda connection, _: _set_pragmas(connection))
    return engine


def postgresql_engine(address: str, patience_s: float) -> Engine:
    url = _postgresql_url(address)
    timeouts = {
        "connect_timeout": str(patience_s),
        "tcp_user_timeout": str(patience_s * 1000),
        "keepalives_idle": str(patience_s),
        "options": f"-c lock_timeout={patience_s}s -c idle_in_transaction_session_timeout=60s",
    }
    try:
        return create_engine(
            url.set(drivername="postgresql+psycopg", query={**timeouts, **url.query}),
            pool_pre_ping=True,
            pool_timeout=patience_s,
            hide_parameters=True,
        )
    except ImportError:
        raise UsageError("PostgreSQL needs its driver: install Transom with its `postgres` extra") from None


def _set_pragmas(connection: sqlite3.Connection) -> None:
    for pragma in SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _postgresql_url(address: str) -> URL:
    wrong = UsageError("the database URL must look like postgresql://USER:PASSWORD@HOST/DATABASE")
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        raise wrong from None
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise wrong
    return url
