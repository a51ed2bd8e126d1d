"""API tokens. Only a digest is kept: a secret has 256 random bits, so it needs no salt or slow hash."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import ColumnElement, select

from transom_protocol import names
from transom_server.storage.database import Database
from transom_server.storage.schema import tokens


class Role(StrEnum):
    """Each may read. An admin may also do all that the others may."""

    ADMIN = "admin"
    ENROLLER = "enroller"
    """Enrols people, and gives them badges and PINs. Where they may pass is an admin's to say."""
    OPERATOR = "operator"
    """Watches, unlocks and locks down the doors that the token lists."""
    READ_ONLY = "read-only"


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None = None
    door_ids: tuple[str, ...] = ()
    """An operator's."""

    def acts_as(self, role: Role, door_id: str | None = None) -> bool:
        return self.role is Role.ADMIN or (self.role is role and door_id in (None, *self.door_ids))


@dataclass
class Tokens:
    _database: Database

    def all(self) -> list[Token]:
        """Oldest first, the revoked among them."""
        return self._read()

    def called(self, name: str) -> list[Token]:
        """The valid ones. Only a restore can make them several."""
        valid = self._read(tokens.c.revoked_at.is_(None))
        return [token for token in valid if names.folded(token.name) == names.folded(name)]

    def verify(self, secret: str) -> Token | None:
        return next(
            iter(self._read(tokens.c.digest == digest_of(secret), tokens.c.revoked_at.is_(None))), None
        )

    def _read(self, *which: ColumnElement[bool]) -> list[Token]:
        rows = self._database.rows(select(tokens).where(*which).order_by(tokens.c.created_at))
        return [
            Token(
                row.id, row.name, Role(row.role), row.created_at, row.revoked_at, tuple(row.door_ids.split())
            )
            for row in rows
        ]


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
