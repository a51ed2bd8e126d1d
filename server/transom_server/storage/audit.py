"""What was done to whom, by opaque id."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from itertools import product
from typing import Any, Self

import msgspec
from sqlalchemy import ColumnElement, func, or_, select

from transom_server.storage.database import Database, batches, older_than
from transom_server.storage.schema import (
    audit,
    badges,
    cameras,
    closed_days,
    doors,
    groups,
    new_id,
    now,
    people,
    personal_changes,
    tokens,
)

MQTT = "mqtt"
"""The actor of a command that came through the broker."""


class Action(StrEnum):
    ADDED = "added"
    """Without a face."""
    ENROLLED = "enrolled"
    CONSENT_RECORDED = "consent_recorded"
    """Ahead of a face."""
    INVITED = "invited"
    INVITATION_ENDED = "invitation_ended"
    FACES_DISAGREED = "faces_disagreed"
    """Those that came with an invited person's badge, which were deleted."""
    FACES_REJECTED = "faces_rejected"
    ENROLLED_AT_DOOR = "enrolled_at_door"
    ENROLMENT_APPROVED = "enrolment_approved"
    LEARNING_ALLOWED = "learning_allowed"
    LEARNING_ENDED = "learning_ended"
    LOOK_LEARNED = "look_learned"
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
    CONSENT_WITHDRAWN = "consent_withdrawn"
    ACCESS_SUSPENDED = "access_suspended"
    ACCESS_RESUMED = "access_resumed"
    DAYS_CHANGED = "days_changed"
    PASS_DAYS_CHANGED = "pass_days_changed"
    EXPORTED = "exported"
    ERASED = "erased"
    EXPIRY_WARNED = "expiry_warned"
    SUSPENDED = "suspended"
    EXPIRED = "expired"
    """Erased because the consent had expired."""
    CAMERA_PAIRED = "camera_paired"
    CAMERA_REVOKED = "camera_revoked"
    CAMERA_MOVED_AWAY = "camera_moved_away"
    CAMERA_MOVED_HERE = "camera_moved_here"
    DOOR_ADDED = "door_added"
    DOOR_DELETED = "door_deleted"
    DOOR_CONFIGURED = "door_configured"
    UNLOCK_SENT = "unlock_sent"
    """The door's own events say whether it then unlocked."""
    HOLD_BEGUN = "hold_begun"
    HOLD_ENDED = "hold_ended"
    LOCKED_DOWN = "locked_down"
    LOCKDOWN_LIFTED = "lockdown_lifted"
    PIN_SET = "pin_set"
    PIN_CLEARED = "pin_cleared"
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
    BADGE_PRESENTED = "badge_presented"
    """From afar, in its holder's name."""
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
    RESTRICTION_REPEATED = "restriction_repeated"
    """According to a server's file, which this database had not heard of."""
    WITHDRAWN = "withdrawn"
    """Erased or revoked according to a server's file, which this database had not heard of."""

    @classmethod
    def withdrawals(cls) -> tuple["Action", ...]:
        """What no restore undoes. An expiry is not among them, since the clock may have been wrong."""
        revocations = cls.CAMERA_REVOKED, cls.TOKEN_REVOKED, cls.BADGE_REVOKED, cls.GROUP_DELETED
        return cls.ERASED, cls.LOOK_DELETED, cls.DOOR_DELETED, *revocations, cls.WITHDRAWN


_ENTRIES = select(
    *audit.c["at", "action", "subject", "actor", "target", "id"],
    func.coalesce(audit.c.changes, personal_changes.c.changes),
).outerjoin_from(audit, personal_changes, audit.c.id == personal_changes.c.id)


@dataclass(frozen=True)
class Change:
    old: Any
    new: Any


def changes_between(old: Mapping[str, object], new: Mapping[str, object]) -> dict[str, Change]:
    """Where only one side is given, what is off or empty on it says nothing."""
    changes = {key: Change(old.get(key), new.get(key)) for key in {**old, **new}}
    return {key: one for key, one in changes.items() if one.old != one.new and (one.old or one.new)}


@dataclass(frozen=True)
class Entry:
    at: datetime
    action: Action
    subject: str | None
    """The id of a person, look, visit, group, badge, door, camera, token or closed day."""
    actor: str | None
    """The id of the API token used, or `mqtt`. None for the command line and the server itself."""
    target: str | None
    """The id of the door concerned, the group joined or left, or the person whose it is or became."""
    id: str
    changes: dict[str, Change] = field(default_factory=dict)
    """By field. Those that could identify someone are gone once they are erased."""

    @classmethod
    def of(cls, row: Sequence[Any]) -> Self:
        at, action, subject, actor, target, entry_id, changes = row
        decoded = msgspec.json.decode(changes or "{}", type=dict[str, Change])
        return cls(at, Action(action), subject, actor, target, entry_id, decoded)


@dataclass(frozen=True)
class AuditFilter:
    naming: Collection[str] = ()
    """Ids, of which an entry must have one: as its subject, its target or its actor."""
    action: Action | None = None
    until: datetime | None = None

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        if self.naming:
            yield or_(*(link.in_(self.naming) for link in audit.c["subject", "target", "actor"]))
        if self.action:
            yield audit.c.action == self.action.value
        if self.until:
            yield audit.c.at < self.until


@dataclass
class Audit:
    _database: Database

    def add(
        self,
        action: Action,
        subjects: Collection[str | None],
        target: str | None,
        actor: str | None,
        changes: Mapping[str, Change],
    ) -> None:
        entry = {
            "at": now(),
            "action": action.value,
            "actor": actor,
            "target": target,
            "changes": _stored(changes),
        }
        self._database.insert(audit, *({"id": new_id(), "subject": one, **entry} for one in subjects))

    def add_personal(
        self, action: Action, person_id: str, actor: str | None, changes: Mapping[str, Change]
    ) -> None:
        entry = {"id": new_id(), "at": now(), "action": action.value, "actor": actor, "subject": person_id}
        theirs = {"id": entry["id"], "person_id": person_id, "changes": _stored(changes)}
        with self._database.writing():
            self._database.insert(audit, entry)
            self._database.insert(personal_changes, theirs)

    def entries(self, subject: str | None = None) -> list[Entry]:
        """Oldest first: all, or those with this id as their subject or target."""
        return self.page(subject, limit=None)[::-1]

    def from_oldest(self, naming: Collection[str] = (), size: int = 1000) -> Iterator[list[Entry]]:
        """A page at a time. No read is left open in between, since that would hold up an erasure."""
        query = rest = (
            _ENTRIES.where(*AuditFilter(naming).conditions()).order_by(audit.c.at, audit.c.id).limit(size)
        )
        while rows := self._database.rows(rest):
            yield [*map(Entry.of, rows)]
            last = rows[-1]
            rest = query.where(audit.c.at >= last.at, (audit.c.at > last.at) | (audit.c.id > last.id))

    def page(
        self,
        about: str | None = None,
        *,
        only: AuditFilter | None = None,
        before: str | None = None,
        limit: int | None,
    ) -> list[Entry]:
        """Newest first. For the next page, pass the last entry's id as `before`."""
        query = _ENTRIES.order_by(audit.c.at.desc(), audit.c.id.desc()).limit(limit)
        query = query.where(*only.conditions()) if only else query
        if before:
            query = query.where(older_than(before, audit.c.at))
        # Apart, each runs along an index and stops at the limit.
        queries = [query.where(link == about) for link in audit.c["subject", "target"]] if about else [query]
        with self._database.reading() as connection:
            entries = {
                (row.at, row.id): Entry.of(row) for each in queries for row in connection.execute(each)
            }
        return [entries[key] for key in sorted(entries, reverse=True)[:limit]]

    def names(self, entries: Collection[Entry]) -> dict[str, str]:
        """What their ids are called today. The audit holds no name, so an erasure need not touch it."""
        ids = {each for entry in entries for each in (entry.subject, entry.target, entry.actor) if each}
        columns = people.c.name, groups.c.name, doors.c.name, cameras.c.name, tokens.c.name
        queries = (
            select(column.table.c.id, column).where(column.table.c.id.in_(some))
            for column, some in product((*columns, closed_days.c.day, badges.c.number), batches(ids))
        )
        found = {key: str(name) for query in queries for key, name in self._database.rows(query)}
        return found | dict.fromkeys(ids & {MQTT}, "MQTT")

    def active_since(self, action: Action, since: datetime) -> set[str]:
        """Those who ever were this action's subject, and to whom anything has been done since then."""
        ever = select(audit.c.subject).where(audit.c.action == action.value)
        return set(
            self._database.values(
                select(audit.c.subject).where(audit.c.subject.in_(ever), audit.c.at >= since)
            )
        )

    def count(self, *actions: Action) -> int:
        return self._database.count(audit.c.action.in_(actions))

    def subjects(self, *actions: Action) -> set[str]:
        return set(self._database.values(select(audit.c.subject).where(audit.c.action.in_(actions))))


def _stored(changes: Mapping[str, Change]) -> str | None:
    return msgspec.json.encode(changes).decode() if changes else None
