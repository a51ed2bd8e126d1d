"""Badges. A number names one person, and is as personal as their name."""

import re
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, delete, insert, select, true

from transom_protocol.errors import InputError
from transom_server.storage import names
from transom_server.storage.audit import Action, Audit, note
from transom_server.storage.database import Database
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.names import quoted
from transom_server.storage.people import require_people
from transom_server.storage.schema import badges, new_id, now, people

MAX_LENGTH = 80


@dataclass(frozen=True)
class Badge:
    id: str
    person_id: str
    number: str
    issued_at: datetime


def badge_number(typed: str) -> str:
    """As it is stored: `FACILITY:CARD` or one number, in decimal with no leading zeros, or other text."""
    text = names.folded(names.clean(typed, "badge's number", MAX_LENGTH))
    if parts := re.fullmatch(r"([0-9]+)(?: ?[-:] ?([0-9]+))?", text):
        return ":".join(str(int(part)) for part in parts.groups() if part)
    if re.fullmatch(r"0x[0-9a-f]+", text):
        return str(int(text, 16))
    if re.fullmatch(r"[0-9a-z]+([-:_][0-9a-z]+)*", text):
        return text
    raise InputError(
        f"{quoted(typed)} is not a badge's number, which looks like 12:34567, 8812345 or 0x04A2B3C4"
    )


class Badges:
    def __init__(self, database: Database, audit: Audit) -> None:
        self._database = database
        self._audit = audit

    def all(self, person_id: str | None = None) -> list[Badge]:
        """Everyone's or one person's, oldest first."""
        with self._database.reading() as connection:
            return read_badges(connection, badges.c.person_id == person_id if person_id else true())

    def numbered(self, number: str) -> Badge:
        with self._database.reading() as connection:
            if badge := find_badge(connection, number):
                return badge
        raise NotFound(f"no one holds the badge {badge_number(number)}")

    def issue(self, person_id: str, number: str) -> Badge:
        """Issuing it to them twice changes nothing."""
        with self._database.changing(same_looks=True) as connection:
            require_people(connection, [person_id])
            return issue_badge(connection, person_id, number)

    def revoke(self, badge_id: str) -> None:
        """No restore brings it back. Its number can be issued again."""
        with self._database.changing(same_looks=True) as connection:
            revoke_badge(connection, badge_id)
            self._audit.keep_withdrawn([badge_id])


def read_badges(connection: Connection, which: ColumnElement[bool]) -> list[Badge]:
    query = select(*badges.c["id", "person_id", "number", "issued_at"]).where(which)
    return [Badge(*row) for row in connection.execute(query.order_by(*badges.c["issued_at", "id"]))]


def find_badge(connection: Connection, number: str) -> Badge | None:
    return next(iter(read_badges(connection, badges.c.digest == names.digest(badge_number(number)))), None)


def numbers_of(connection: Connection, person_id: str) -> list[str]:
    """Newest first."""
    query = select(badges.c.number).where(badges.c.person_id == person_id)
    return list(connection.scalars(query.order_by(badges.c.issued_at.desc(), badges.c.id)))


def issue_badge(connection: Connection, person_id: str, number: str) -> Badge:
    if known := find_badge(connection, number):
        if known.person_id == person_id:
            return known
        holder = connection.scalar(select(people.c.name).where(people.c.id == known.person_id))
        raise Conflict(f"{holder} holds the badge {known.number}: revoke it first")
    badge = Badge(new_id(), person_id, badge_number(number), now())
    connection.execute(insert(badges), vars(badge) | {"digest": names.digest(badge.number)})
    note(connection, Action.BADGE_ISSUED, badge.id, person_id)
    return badge


def revoke_badge(connection: Connection, badge_id: str) -> None:
    """The caller must also keep its id among the withdrawn."""
    if not (holder := connection.scalar(select(badges.c.person_id).where(badges.c.id == badge_id))):
        raise NotFound("there is no such badge; it may have been revoked")
    connection.execute(delete(badges).where(badges.c.id == badge_id))
    note(connection, Action.BADGE_REVOKED, badge_id, holder)
