"""Brings a database to today's schema."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, func, inspect, select, text

from transom_server.storage import schema
from transom_server.storage.database import Database
from transom_server.storage.errors import StorageError

SCRIPTS = Path(__file__).parent / "migrations"
COPY_PREFIX = "before-upgrade-"
ADVISORY_LOCK = int.from_bytes(b"transom")


def upgrade(database: Database) -> None:
    """Migrate in one transaction, one process at a time, after copying an SQLite file."""
    with database.reading() as connection:
        if _checked_version(connection, database) == schema.VERSION:
            return
    if database.file:
        database.use_write_ahead_log()
    with database.writing() as connection:
        if not database.file:
            connection.execute(select(func.pg_advisory_xact_lock(ADVISORY_LOCK)))
        version = _checked_version(connection, database)
        if version == schema.VERSION:
            return
        if version and database.file:
            copy = database.file.with_name(f"{COPY_PREFIX}{version}.sqlite3")
            try:
                with closing(sqlite3.connect(database.file)) as source:
                    copy_sqlite(source, copy)
            except sqlite3.Error as error:
                raise StorageError(
                    f"{copy}: cannot back up the gallery before upgrading it: {error}"
                ) from error
        _migrate(connection)


def stored_version(connection: Connection) -> str | None:
    """None for a database that holds no gallery."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    version: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return version


def copies_before_upgrades(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{COPY_PREFIX}*"))


def copy_sqlite(source: sqlite3.Connection, copy: Path) -> None:
    copy.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(copy)) as target:
            source.backup(target)
    except sqlite3.Error:
        copy.unlink()
        raise


def _checked_version(connection: Connection, database: Database) -> str | None:
    version = stored_version(connection)
    if version and version > schema.VERSION:
        raise StorageError(
            f"{database.label}: made by a newer Transom (schema {version}; this one reads up to "
            f"{schema.VERSION}), so upgrade Transom"
        )
    return version


def _migrate(connection: Connection) -> None:
    # Alembic is slow to import, and most runs have no use for it.
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    command.upgrade(settings, schema.VERSION)
