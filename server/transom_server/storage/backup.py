"""A backup is one SQLite file, whichever database it came from: the gallery, and the server's key."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Column, LargeBinary, MetaData, Table, Text, insert, select

from transom_protocol.errors import InputError
from transom_protocol.progress import Progress
from transom_server.storage import schema
from transom_server.storage.database import Database
from transom_server.storage.errors import StorageError
from transom_server.storage.gallery import Gallery
from transom_server.storage.scratch import scratch_beside, scratch_in
from transom_server.storage.upgrade import stored_version, upgrade

KEY_FILES = "*.key"
ROWS_AT_ONCE = 100
LEFT_OUT = "revision", "outbox", "suspensions", "clock_readings", "commands", "invited_visits"
"""A running server's own state; and faces that may yet prove to be a borrower's."""

keys = Table("keys", MetaData(), Column("name", Text, primary_key=True), Column("content", LargeBinary))


def write_backup(gallery: Gallery, file: Path, progress: Progress) -> None:
    """One moment's state, while servers carry on. The file appears whole or not at all."""
    try:
        with scratch_beside(file, gallery.folder) as scratch:
            with closing(Database.sqlite(partial := scratch / file.name)) as backup:
                _fill(backup, gallery, progress)
            partial.rename(file)
    except OSError as error:
        raise InputError(f"{file}: cannot be written: {error.strerror}") from error


@contextmanager
def opened_backup(file: Path, data: Path) -> Iterator[Gallery]:
    """A checked copy at today's schema. The file itself is only read."""
    with scratch_in(data) as scratch:
        try:
            copy = shutil.copyfile(file, scratch / "backup.sqlite3")
        except OSError as error:
            raise InputError(f"{file}: {error.strerror or error}") from error
        with closing(Database.sqlite(copy)) as backup:
            backup.label = str(file)
            _check(backup)
            upgrade(backup)
            with backup.writing() as connection:
                keys.create(connection, checkfirst=True)  # The copy made before an upgrade has none.
            yield Gallery(backup, scratch)


def _fill(backup: Database, gallery: Gallery, progress: Progress) -> None:
    upgrade(backup)
    tables = {one.name: one for one in schema.metadata.sorted_tables if one.name not in LEFT_OUT}
    with gallery.database.reading() as source, backup.writing() as target:
        for name in progress(list(tables), "Backing up"):
            query = select(*schema.stored_columns(tables[name])).execution_options(yield_per=ROWS_AT_ONCE)
            for rows in source.execute(query).mappings().partitions():
                target.execute(insert(tables[name]), [dict(row) for row in rows])
        keys.create(target)
        for key in gallery.folder.glob(KEY_FILES):
            target.execute(insert(keys), {"name": key.name, "content": key.read_bytes()})
    if not backup.empty_journal():
        raise StorageError(f"{backup.label}: in use by another program")


def _check(backup: Database) -> None:
    try:
        with backup.reading() as connection:
            sound = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() == "ok"
            if sound and stored_version(connection):
                return
    except StorageError:
        pass
    raise InputError(f"{backup.label}: not a Transom backup, or a damaged one")
