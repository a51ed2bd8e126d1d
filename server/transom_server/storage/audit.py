"""What was done to whom, by opaque id. It is also what keeps a restore from undoing an erasure."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from sqlalchemy import Connection, insert, select

from transom_server.storage.database import Database
from transom_server.storage.errors import StorageError
from transom_server.storage.schema import audit, new_id, now

WITHDRAWN_FILE = "withdrawn.txt"

_actor: ContextVar[str | None] = ContextVar("actor", default=None)


class Action(StrEnum):
    ENROLLED = "enrolled"
    RENAMED = "renamed"
    CONSENT_RENEWED = "consent_renewed"
    EXPORTED = "exported"
    ERASED = "erased"
    EXPIRY_WARNED = "expiry_warned"
    EXPIRED = "expired"
    CAMERA_PAIRED = "camera_paired"
    CAMERA_REVOKED = "camera_revoked"
    ALLOWED_CHANGED = "allowed_changed"
    TOKEN_CREATED = "token_created"
    TOKEN_REVOKED = "token_revoked"
    BACKED_UP = "backed_up"
    RESTORED = "restored"


WITHDRAWALS = (Action.ERASED, Action.EXPIRED, Action.CAMERA_REVOKED, Action.TOKEN_REVOKED)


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

    def keep_withdrawn(self, ids: Sequence[str]) -> None:
        """List erased and revoked ids in a file too: a restore often follows the loss of the database."""
        try:
            with open(self._file, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write("".join(f"\n{withdrawn}" for withdrawn in ids))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise StorageError(f"{self._file}: {error.strerror}") from error

    def withdrawn(self, connection: Connection) -> set[str]:
        """The id of every person ever erased, and of every camera and token ever revoked."""
        audited = connection.scalars(select(audit.c.subject).where(audit.c.action.in_(WITHDRAWALS)))
        return {*audited, *(self._file.read_text().split() if self._file.exists() else ())}
