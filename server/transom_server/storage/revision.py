"""Whether anything has changed, by any process. Cheap enough to poll."""

from typing import NamedTuple

from sqlalchemy import bindparam, func, select, update

from transom_server.storage.database import Database
from transom_server.storage.schema import now, people, revision

_EXPIRED = select(func.count()).where(people.c.expires_at <= bindparam("now")).scalar_subquery()
_COUNTS = select(revision.c.number, revision.c.looks, _EXPIRED, revision.c.only_person_id)
"""A consent expires, or holds again by a corrected clock, with no write. So the expired count too."""


class LooksRevision(NamedTuple):
    """Stays the same through changes to names, rules, groups and badges."""

    changes: int
    suspended: int
    only_person_id: str | None

    def only_change_since(self, before: "LooksRevision | None") -> str | None:
        """The one person whose looks may differ, if that is known."""
        is_next = before and (self.changes, self.suspended) == (before.changes + 1, before.suspended)
        return self.only_person_id if is_next else None


def any_revision(database: Database) -> int:
    ((changes, _, suspended, _),) = database.rows(_COUNTS, now=now())
    return int(changes) + (int(suspended) << 64)


def looks_revision(database: Database) -> LooksRevision:
    return LooksRevision(*database.rows(_COUNTS, now=now())[0][1:])


def confine_change(database: Database, person_id: str) -> None:
    """Promise that this `changing` leaves everyone else's looks, and the number of the suspended, alone."""
    database.write(update(revision).values(only_person_id=person_id))
