"""Whether anything has changed, by any process. Cheap enough to poll."""

from sqlalchemy import bindparam, func, select

from transom_server.storage.database import Database
from transom_server.storage.schema import now, people, revision

_EXPIRED = select(func.count()).where(people.c.expires_at <= bindparam("now")).scalar_subquery()
_COUNTS = select(revision.c.number, revision.c.looks, _EXPIRED)
"""A consent expires, or holds again by a corrected clock, with no write. So the expired count too."""


def any_revision(database: Database) -> int:
    return _read(database)[0]


def looks_revision(database: Database) -> int:
    """Stays the same through changes to names, rules, groups and badges."""
    return _read(database)[1]


def _read(database: Database) -> list[int]:
    ((*changes, suspended),) = database.rows(_COUNTS, now=now())
    return [int(count) + (int(suspended) << 64) for count in changes]
