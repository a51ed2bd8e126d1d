"""What was done to whom, by opaque id. It is also what keeps a restore from undoing an erasure."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from sqlalchemy import Connection, func, insert, select

from transom_server.storage.database import Database
from transom_server.storage.errors import StorageError
from transom_server.storage.schema import audit, new_id, now

WITHDRAWN_FILE = "withdrawn.txt"
FINAL = " final"
"""Follows each id in that file. Schema 1 wrote bare ids, of the expired and the withdrawn alike."""

_actor: ContextVar[str | None] = ContextVar("actor", default=None)


class Action(StrEnum):
    ENROLLED = "enrolled"
    LOOK_ADDED = "look_added"
    RENAMED = "renamed"
    CONSENT_RENEWED = "consent_renewed"
    EXPORTED = "exported"
    ERASED = "erased"
    EXPIRY_WARNED = "expiry_warned"
    SUSPENDED = "suspended"
    EXPIRED = "expired"
    """Erased because the consent had expired."""
    CAMERA_PAIRED = "camera_paired"
    CAMERA_REVOKED = "camera_revoked"
    ALLOWED_CHANGED = "allowed_changed"
    TOKEN_CREATED = "token_created"
    TOKEN_REVOKED = "token_revoked"
    BACKED_UP = "backed_up"
    RESTORED = "restored"
    WITHDRAWN = "withdrawn"
    """Erased or revoked according to a server's file, which this database had not heard of."""

    @classmethod
    def withdrawals(cls) -> tuple["Action", ...]:
        """What no restore undoes. An expiry is not among them, since the clock may have been wrong."""
        return cls.ERASED, cls.CAMERA_REVOKED, cls.TOKEN_REVOKED, cls.WITHDRAWN


@dataclass(frozen=True)
class Entry:
    at: datetime
    action: Action
    subject: str | None
    """The id of a person, camera or token."""
    actor: str | None
    """The id of the API token used. None for the command line and the server itself."""


@contextmanager
def acting_as(token_id: str) -> Iterator[None]:
    """Put this token's id on whatever is audited inside."""
    before = _actor.set(token_id)
    try:
        yield
    finally:
        _actor.reset(before)


def note(connection: Connection, action: Action, subject: str | None = None) -> None:
    entry = {"id": new_id(), "at": now(), "action": action.value, "subject": subject, "actor": _actor.get()}
    connection.execute(insert(audit), entry)


def subjects(connection: Connection, *actions: Action) -> set[str]:
    return set(connection.scalars(select(audit.c.subject).where(audit.c.action.in_(actions))))


class Audit:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._file = folder / WITHDRAWN_FILE

    def entries(self, subject: str | None = None) -> list[Entry]:
        """Oldest first."""
        query = select(audit).order_by(audit.c.at)
        with self._database.reading() as connection:
            rows = connection.execute(query.where(audit.c.subject == subject) if subject else query)
            return [Entry(row.at, Action(row.action), row.subject, row.actor) for row in rows]

    def note(self, action: Action, subject: str | None = None) -> None:
        with self._database.writing() as connection:
            note(connection, action, subject)

    def count(self, *actions: Action) -> int:
        with self._database.reading() as connection:
            return connection.execute(select(func.count()).where(audit.c.action.in_(actions))).scalar_one()

    def keep_withdrawn(self, ids: Collection[str]) -> None:
        """List erased and revoked ids in a file too: a restore often follows the loss of the database."""
        if not ids:
            return
        try:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(self._file, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write("".join(f"\n{withdrawn}{FINAL}" for withdrawn in ids))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise StorageError(f"{self._file}: {error.strerror}") from error

    def copy_withdrawn(self) -> None:
        """Add to this folder's file what was erased or revoked through another."""
        with self._database.reading() as connection:
            audited = subjects(connection, *Action.withdrawals())
        self.keep_withdrawn(audited - self.listed())

    def withdrawn(self, connection: Connection) -> set[str]:
        """The id of every person ever erased on request, and of every camera and token ever revoked."""
        return subjects(connection, *Action.withdrawals()) | self.listed()

    def listed(self) -> set[str]:
        """The withdrawn ids in the file."""
        return {line.removesuffix(FINAL) for line in self._lines() if line.endswith(FINAL)}

    def settle_bare_ids(self, connection: Connection) -> None:
        """Take each for withdrawn, unless the audit shows that it only expired."""
        bare = {line for line in self._lines() if line and not line.endswith(FINAL)}
        self.keep_withdrawn(bare - subjects(connection, Action.EXPIRED) - self.listed())

    def _lines(self) -> list[str]:
        try:
            return [line.strip() for line in self._file.read_text("utf-8-sig", "ignore").splitlines()]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise StorageError(f"{self._file}: {error.strerror}") from error
