"""API tokens. Only a digest is kept: a secret has 256 random bits, so it needs no salt or slow hash."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, insert, select, update

from transom_server.storage import names
from transom_server.storage.audit import Action, Audit, note
from transom_server.storage.database import Database
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.names import quoted
from transom_server.storage.schema import new_id, now, tokens

PREFIX = "transom_"


class Role(StrEnum):
    ADMIN = "admin"
    READ_ONLY = "read-only"


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None = None


class Tokens:
    def __init__(self, database: Database, audit: Audit) -> None:
        self._database = database
        self._audit = audit

    def all(self) -> list[Token]:
        """Oldest first, the revoked among them."""
        with self._database.reading() as connection:
            return _read(connection)

    def create(self, name: str, role: Role) -> str:
        """Returns the secret, which cannot be shown again."""
        return self.issue(name, role)[1]

    def issue(self, name: str, role: Role) -> tuple[Token, str]:
        """A new token, and its secret."""
        name = names.clean(name, "token's name")
        with self._database.changing(same_looks=True) as connection:
            if _valid_named(connection, name):
                raise Conflict(f"there is a token called {quoted(name)} already")
            secret = _insert(connection, name, role)
            return _valid_named(connection, name)[0], secret

    def create_first(self) -> str | None:
        """The secret of a new admin token, unless there has ever been a token."""
        if self.all():  # Spares each later start a write, which a full disk would refuse.
            return None
        with self._database.changing(same_looks=True) as connection:
            return None if _read(connection) else _insert(connection, "first", Role.ADMIN)

    def verify(self, secret: str) -> Token | None:
        with self._database.reading() as connection:
            found = _read(connection, tokens.c.digest == _digest(secret), tokens.c.revoked_at.is_(None))
        return found[0] if found else None

    def revoke(self, name: str) -> None:
        with self._database.changing(same_looks=True) as connection:
            if not (ids := [token.id for token in _valid_named(connection, name)]):
                raise NotFound(f"there is no valid token called {quoted(name)}")
            self._revoke(connection, ids)

    def revoke_by_id(self, token_id: str) -> None:
        """Revoking twice changes nothing."""
        with self._database.changing(same_looks=True) as connection:
            if not (found := _read(connection, tokens.c.id == token_id)):
                raise NotFound("there is no such token")
            self._revoke(connection, [token.id for token in found if not token.revoked_at])

    def _revoke(self, connection: Connection, ids: list[str]) -> None:
        connection.execute(update(tokens).where(tokens.c.id.in_(ids)), {"revoked_at": now()})
        for token_id in ids:
            note(connection, Action.TOKEN_REVOKED, token_id)
        self._audit.keep_withdrawn(ids)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _insert(connection: Connection, name: str, role: Role) -> str:
    token_id, secret = new_id(), PREFIX + secrets.token_urlsafe(32)
    row = {"id": token_id, "name": name, "role": role.value, "digest": _digest(secret), "created_at": now()}
    connection.execute(insert(tokens), row)
    note(connection, Action.TOKEN_CREATED, token_id)
    return secret


def _read(connection: Connection, *conditions: ColumnElement[bool]) -> list[Token]:
    rows = connection.execute(select(tokens).where(*conditions).order_by(tokens.c.created_at))
    return [Token(row.id, row.name, Role(row.role), row.created_at, row.revoked_at) for row in rows]


def _valid_named(connection: Connection, name: str) -> list[Token]:
    valid = _read(connection, tokens.c.revoked_at.is_(None))
    return [token for token in valid if names.folded(token.name) == names.folded(name)]
