"""Whether anything has changed, by any process. Cheap enough to poll."""

from sqlalchemy import Column, func, select

from transom_server.storage.database import Database
from transom_server.storage.schema import now, people, revision


def any_revision(database: Database) -> int:
    return _read(database, revision.c.number)


def looks_revision(database: Database) -> int:
    """Stays the same through changes to names, rules, groups and badges."""
    return _read(database, revision.c.looks)


def _read(database: Database, counter: Column[int]) -> int:
    """A consent expires, or holds again by a corrected clock, with no write. So the expired count too."""
    expired = select(func.count()).where(people.c.expires_at <= now()).scalar_subquery()
    with database.reading() as connection:
        changes, suspended = connection.execute(select(counter, expired)).one()
    return int(changes) + (int(suspended) << 64)
