"""Badges. A number names one person, and is as personal as their name."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, bindparam, select

from transom_protocol import names
from transom_protocol.cards import normal_form
from transom_protocol.door.policy import EVERY_DAY, Days
from transom_server.storage.database import Database, batches
from transom_server.storage.errors import NotFound
from transom_server.storage.schema import badges

_ALL = select(
    *badges.c["id", "person_id", "number", "issued_at", "revoked_at", "first_day", "last_day"]
).order_by(*badges.c["issued_at", "id"])
_AMONG = _ALL.where(badges.c.digest.in_(bindparam("digests", expanding=True)))


@dataclass(frozen=True)
class Badge:
    id: str
    person_id: str
    number: str
    issued_at: datetime
    revoked_at: datetime | None = None
    days: Days = EVERY_DAY


@dataclass
class Badges:
    """A revoked badge is kept, so that an old roster cannot bring it back."""

    _database: Database

    def where(self, *which: ColumnElement[bool]) -> list[Badge]:
        """Oldest first, the revoked among them."""
        return [*map(_badge, self._database.rows(_ALL.where(*which)))]

    def all(self, person_id: str | None = None, *, revoked: bool = False) -> list[Badge]:
        """Everyone's or one person's: those that are held, or else those that were revoked."""
        whose = [badges.c.person_id == person_id] if person_id else []
        return self.where(
            badges.c.revoked_at.is_not(None) if revoked else badges.c.revoked_at.is_(None), *whose
        )

    def get(self, badge_id: str) -> Badge:
        for badge in self.where(badges.c.id == badge_id, badges.c.revoked_at.is_(None)):
            return badge
        raise NotFound("there is no such badge; it may have been revoked")

    def among(self, numbers: Sequence[str]) -> list[Badge]:
        """Those with these numbers, in normal form and in this order. The revoked are among them."""
        # A card can be longer than any name, and so than any badge that is issued.
        digests = [names.digest(number) for number in numbers if len(number) <= names.MAX_NAME_LENGTH]
        rows = (row for some in batches(digests) for row in self._database.rows(_AMONG, digests=some))
        found = {row.number: _badge(row) for row in rows}
        return [found[number] for number in numbers if number in found]

    def first_held(self, numbers: Sequence[str]) -> Badge | None:
        return next((badge for badge in self.among(numbers) if not badge.revoked_at), None)

    def numbered(self, number: str) -> Badge:
        if badge := self.first_held([normal_form(number)]):
            return badge
        raise NotFound(f"no one holds the badge {normal_form(number)}")


def _badge(row: Sequence[Any]) -> Badge:
    badge_id, person_id, number, issued_at, revoked_at, *days = row
    return Badge(badge_id, person_id, number, issued_at, revoked_at, Days(*days))
