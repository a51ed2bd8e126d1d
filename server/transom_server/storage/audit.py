"""What was done to whom, by opaque id. It is also what keeps a restore from undoing an erasure."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import product
from pathlib import Path

from sqlalchemy import Connection, func, insert, select

from transom_server.storage.database import Database, batches
from transom_server.storage.schema import audit, cameras, closed_days, groups, new_id, now, people, tokens
from transom_server.storage.withdrawn_file import WithdrawnFile

_actor: ContextVar[str | None] = ContextVar("actor", default=None)


class Action(StrEnum):
    ADDED = "added"
    """Without a face."""
    ENROLLED = "enrolled"
    LOOK_ADDED = "look_added"
    LOOK_DELETED = "look_deleted"
    VOUCHED_FOR = "vouched_for"
    """A look was taken that matched none of theirs."""
    TWIN_CONFIRMED = "twin_confirmed"
    """A look was taken that matched someone else."""
    MERGED = "merged"
    MISNAMED = "misnamed"
    """A visit was marked as wrongly named."""
    MISNAMED_UNDONE = "misnamed_undone"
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
    DOOR_CONFIGURED = "door_configured"
    ALLOWED_CHANGED = "allowed_changed"
    """Written up to schema 2, which did not say for whom."""
    ACCESS_GAINED = "access_gained"
    ACCESS_LOST = "access_lost"
    HOURS_CHANGED = "hours_changed"
    GROUP_CREATED = "group_created"
    GROUP_DELETED = "group_deleted"
    GROUP_JOINED = "group_joined"
    GROUP_LEFT = "group_left"
    BADGE_ISSUED = "badge_issued"
    BADGE_REVOKED = "badge_revoked"
    BADGE_ONLY_GIVEN = "badge_only_given"
    BADGE_ONLY_ENDED = "badge_only_ended"
    HOME_ASSISTANT_ON = "home_assistant_on"
    HOME_ASSISTANT_OFF = "home_assistant_off"
    EXTERNAL_ID_CHANGED = "external_id_changed"
    TIME_ZONE_SET = "time_zone_set"
    DAY_CLOSED = "day_closed"
    DAY_REOPENED = "day_reopened"
    TOKEN_CREATED = "token_created"
    TOKEN_REVOKED = "token_revoked"
    BACKED_UP = "backed_up"
    RESTORED = "restored"
    WITHDRAWN = "withdrawn"
    """Erased or revoked according to a server's file, which this database had not heard of."""

    @classmethod
    def withdrawals(cls) -> tuple["Action", ...]:
        """What no restore undoes. An expiry is not among them, since the clock may have been wrong."""
        revocations = cls.CAMERA_REVOKED, cls.TOKEN_REVOKED, cls.BADGE_REVOKED, cls.GROUP_DELETED
        return cls.ERASED, cls.LOOK_DELETED, *revocations, cls.WITHDRAWN


@dataclass(frozen=True)
class Entry:
    at: datetime
    action: Action
    subject: str | None
    """The id of a person, look, visit, group, badge, camera, token or closed day."""
    actor: str | None
    """The id of the API token used. None for the command line and the server itself."""
    target: str | None
    """The id of the door gained or lost, the group joined or left, or the person whose it is or became."""
    id: str


@contextmanager
def acting_as(token_id: str) -> Iterator[None]:
    """Put this token's id on whatever is audited inside."""
    before = _actor.set(token_id)
    try:
        yield
    finally:
        _actor.reset(before)


def note(
    connection: Connection, action: Action, subject: str | None = None, target: str | None = None
) -> None:
    note_each(connection, action, [subject], target)


def note_each(
    connection: Connection, action: Action, subjects: Collection[str | None], target: str | None = None
) -> None:
    entry = {"at": now(), "action": action.value, "actor": _actor.get(), "target": target}
    if subjects:
        connection.execute(insert(audit), [{"id": new_id(), "subject": one, **entry} for one in subjects])


def subjects(connection: Connection, *actions: Action) -> set[str]:
    return set(connection.scalars(select(audit.c.subject).where(audit.c.action.in_(actions))))


def merges(connection: Connection) -> dict[str, str]:
    """By the id of each record that was merged, that of the one that was kept."""
    query = select(audit.c.subject, audit.c.target).where(audit.c.action == Action.MERGED.value)
    return {row.subject: row.target for row in connection.execute(query)}


class Audit:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self.file = WithdrawnFile(folder)

    def entries(self, subject: str | None = None) -> list[Entry]:
        """Oldest first: all, or those with this id as their subject or target."""
        return self.page(subject, limit=None)[::-1]

    def page(self, about: str | None = None, *, before: str | None = None, limit: int | None) -> list[Entry]:
        """Newest first. For the next page, pass the last entry's id as `before`."""
        query = select(audit).order_by(audit.c.at.desc(), audit.c.id.desc()).limit(limit)
        if before:
            last = audit.alias()
            at = select(last.c.at).where(last.c.id == before).scalar_subquery()
            query = query.where(audit.c.at <= at, (audit.c.at < at) | (audit.c.id < before))
        # Apart, each runs along an index and stops at the limit.
        queries = [query.where(link == about) for link in audit.c["subject", "target"]] if about else [query]
        with self._database.reading() as connection:
            entries = {
                (row.at, row.id): Entry(
                    row.at, Action(row.action), row.subject, row.actor, row.target, row.id
                )
                for each in queries
                for row in connection.execute(each)
            }
        return [entries[key] for key in sorted(entries, reverse=True)[:limit]]

    def names(self, entries: Collection[Entry]) -> dict[str, str]:
        """What their ids are called today. The audit holds no name, so an erasure need not touch it."""
        ids = {each for entry in entries for each in (entry.subject, entry.target, entry.actor) if each}
        columns = people.c.name, groups.c.name, cameras.c.name, tokens.c.name, closed_days.c.day
        found: dict[str, str] = {}
        with self._database.reading() as connection:
            for column, some in product(columns, batches(ids)):
                rows = connection.execute(
                    select(column.table.c.id, column).where(column.table.c.id.in_(some))
                )
                found |= {key: str(name) for key, name in rows}
        return found

    def active_since(self, action: Action, since: datetime) -> set[str]:
        """Those who ever were this action's subject, and to whom anything has been done since then."""
        ever = select(audit.c.subject).where(audit.c.action == action.value)
        with self._database.reading() as connection:
            return set(
                connection.scalars(
                    select(audit.c.subject).where(audit.c.subject.in_(ever), audit.c.at >= since)
                )
            )

    def note(self, action: Action, subject: str | None = None) -> None:
        with self._database.writing() as connection:
            note(connection, action, subject)

    def count(self, *actions: Action) -> int:
        with self._database.reading() as connection:
            return connection.execute(select(func.count()).where(audit.c.action.in_(actions))).scalar_one()

    def keep_withdrawn(self, ids: Collection[str]) -> None:
        """List erased and revoked ids in a file too: a restore often follows the loss of the database."""
        self.file.add(ids)

    def copy_withdrawn(self) -> None:
        """Add to this folder's file what was merged, erased or revoked through another."""
        with self._database.reading() as connection:
            merged, audited = merges(connection), subjects(connection, *Action.withdrawals())
        self.file.add_merges(dict(merged.items() - self.file.merges().items()))
        self.file.add(audited - self.file.ids())

    def withdrawn(self, connection: Connection) -> set[str]:
        """The id of every person ever erased on request, and of all that was ever revoked or deleted."""
        return subjects(connection, *Action.withdrawals()) | self.file.ids()

    def successors(self, connection: Connection) -> dict[str, str]:
        """By the id of each record that a merge ended, the one that has its looks now, unless erased."""
        into, withdrawn = self.file.merges() | merges(connection), self.withdrawn(connection)
        found = {}
        for merged in into.keys() & withdrawn:
            chain = [merged]
            while chain[-1] in withdrawn and (kept := into.get(chain[-1])) and kept not in chain:
                chain.append(kept)
            if chain[-1] not in withdrawn:
                found[merged] = chain[-1]
        return found

    def settle_bare_ids(self, connection: Connection) -> None:
        """Take each for withdrawn, unless the audit shows that it only expired."""
        self.file.add(self.file.bare_ids() - subjects(connection, Action.EXPIRED) - self.file.ids())
