"""Saves an SQLite gallery that is removed or replaced under a running server, which holds the last copy."""

import logging
import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from transom_server.storage.database import PATIENCE_S, Database
from transom_server.storage.errors import StorageError
from transom_server.storage.schema import new_id
from transom_server.storage.upgrade import copy_sqlite

log = logging.getLogger(__name__)

COPY_PREFIX = "rescued-"
JOURNALS = ("-wal", "-shm")


def rescued_copies(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{COPY_PREFIX}*.sqlite3"))


class Rescue:
    """Keeps the file open, and so readable even once it has no name. For PostgreSQL it does nothing."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._held = _hold(database.file) if database.file else None

    def check(self) -> None:
        """Put a removed file back. If another has taken its place, save this one beside that, once."""
        file = self._database.file
        if self._database.is_in_place or not (file and self._held):
            return
        copy = file.with_name(f"{COPY_PREFIX}{new_id()}.sqlite3")
        try:
            # Waits for a write that is under way. Later ones find the file gone, and do not commit.
            self._held.executescript("BEGIN IMMEDIATE; ROLLBACK")
            copy_sqlite(self._held, copy)
            self._held.close()
            self._held = None
            if os.path.lexists(file):
                log.error("%s was replaced: restart the server. The gallery that it had is in %s", file, copy)
                return
            for journal in JOURNALS:
                Path(f"{file}{journal}").unlink(missing_ok=True)
            copy.rename(file)
            self._database.reopen()
            self._held = _hold(file)
        except (OSError, sqlite3.Error) as error:
            raise StorageError(
                f"{file}: is gone, and is lost if the server stops before it is saved: {error}"
            ) from error
        log.warning("%s was removed, and has been put back. To delete it, stop the server first", file)

    def close(self) -> None:
        with suppress(StorageError):  # The log has the cause from the last check.
            self.check()
        if self._held:
            self._held.close()


def _hold(file: Path) -> sqlite3.Connection:
    address = f"{file.absolute().as_uri()}?mode=rw"
    held = sqlite3.connect(address, PATIENCE_S, isolation_level=None, check_same_thread=False, uri=True)
    held.execute("PRAGMA schema_version").close()  # The first read opens the journal.
    return held
