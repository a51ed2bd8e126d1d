"""A door's rules: at most one for each person and each group. Without one, no one is allowed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeAlias

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Executable,
    bindparam,
    delete,
    insert,
    select,
    true,
    update,
)

from transom_server.storage import names
from transom_server.storage.audit import Action, note_each
from transom_server.storage.calendar import require_time_zone
from transom_server.storage.database import Database, batches
from transom_server.storage.doors import door_named
from transom_server.storage.groups import group_with_id
from transom_server.storage.hours import Hours
from transom_server.storage.people import require_people
from transom_server.storage.schema import allowed, allowed_groups, cameras, groups, members, people

Kind: TypeAlias = Literal["person", "group"]

_SUBJECT: dict[Kind, Column[str]] = {"person": allowed.c.person_id, "group": allowed_groups.c.group_id}


@dataclass(frozen=True)
class Rule:
    camera: str
    kind: Kind
    id: str
    """The person's or the group's."""
    name: str
    hours: Hours | None
    """None for a rule that always holds, on closed days too."""
    on_closed_days: bool
    """The hours hold on closed days as well."""

    def as_plain(self) -> dict[str, Any]:
        return vars(self) | {"hours": str(self.hours) if self.hours else None}


class Rules:
    def __init__(self, database: Database) -> None:
        self._database = database

    def at(self, camera: str) -> list[Rule]:
        """Groups first, in order of name."""
        with self._database.reading() as connection:
            name = door_named(connection, camera).name
            found = _read(connection, "group", allowed_groups.c.camera == name)
            found += _read(connection, "person", allowed.c.camera == name)
        return sorted(found, key=lambda rule: (rule.kind, names.folded(rule.name)))

    def listed(self, camera: str) -> frozenset[str]:
        """The ids of the people whose own rule at this door always holds."""
        query = select(allowed.c.person_id).where(allowed.c.camera == camera, allowed.c.hours.is_(None))
        with self._database.reading() as connection:
            return frozenset(connection.scalars(query))

    def of_person(self, person_id: str) -> list[Rule]:
        """Their own and their groups', in order of door."""
        with self._database.reading() as connection:
            return sorted(rules_of(connection, person_id), key=lambda rule: names.folded(rule.camera))

    def doors_of(self, person_ids: Collection[str]) -> dict[str, list[str]]:
        """For a page of people, the paired doors at which each has any rule, their own or a group's."""
        own = select(allowed.c.person_id, allowed.c.camera).where(allowed.c.person_id.in_(person_ids))
        shared = select(members.c.person_id, allowed_groups.c.camera).where(
            members.c.person_id.in_(person_ids), members.c.group_id == allowed_groups.c.group_id
        )
        doors: dict[str, list[str]] = {person_id: [] for person_id in person_ids}
        with self._database.reading() as connection:
            paired = set(connection.scalars(select(cameras.c.name).where(cameras.c.revoked_at.is_(None))))
            for person_id, camera in connection.execute(own.union(shared)):
                doors[person_id] += [camera] * (camera in paired)
        return {person_id: sorted(found, key=names.folded) for person_id, found in doors.items()}

    def doors_with_passes(self) -> set[str]:
        """Those at which someone with a badge-only pass has a rule, their own or a group's."""
        holders = select(people.c.id).where(people.c.badge_only == true())
        their_groups = select(members.c.group_id).where(members.c.person_id.in_(holders))
        own = select(allowed.c.camera).where(allowed.c.person_id.in_(holders))
        shared = select(allowed_groups.c.camera).where(allowed_groups.c.group_id.in_(their_groups))
        with self._database.reading() as connection:
            return set(connection.scalars(own.union(shared)))

    def of_group(self, group_id: str) -> list[Rule]:
        with self._database.reading() as connection:
            found = _read(connection, "group", allowed_groups.c.group_id == group_id)
        return sorted(found, key=lambda rule: names.folded(rule.camera))

    def allow(
        self,
        camera: str,
        kind: Kind,
        ids: Collection[str],
        hours: Hours | None = None,
        *,
        on_closed_days: bool = False,
    ) -> None:
        """Replaces any rule that they have at this door."""
        subject = _SUBJECT[kind]
        table = subject.table
        terms = {"hours": str(hours) if hours else None, "on_closed_days": bool(hours) and on_closed_days}
        with self._database.changing(same_looks=True) as connection:
            door = door_named(connection, camera)
            _require(connection, kind, ids)
            if hours:
                require_time_zone(connection)
            for batch in batches(set(ids)):
                theirs = (table.c.camera == door.name) & subject.in_(batch)
                rows = connection.execute(select(subject, *table.c[tuple(terms)]).where(theirs))
                before = {row[0]: tuple(row[1:]) for row in rows}
                if changed := [one for one, old in before.items() if old != tuple(terms.values())]:
                    connection.execute(update(table).where(theirs), terms)
                    note_each(connection, Action.HOURS_CHANGED, changed, door.id)
                if new := set(batch) - before.keys():
                    values = [{"camera": door.name, subject.name: one, **terms} for one in new]
                    connection.execute(insert(table), values)
                    note_each(connection, Action.ACCESS_GAINED, new, door.id)

    def disallow(self, camera: str, kind: Kind, ids: Collection[str]) -> None:
        """A person keeps what their groups give them."""
        subject = _SUBJECT[kind]
        with self._database.changing(same_looks=True) as connection:
            door = door_named(connection, camera)
            for batch in batches(ids):
                theirs = delete(subject.table).where(subject.table.c.camera == door.name, subject.in_(batch))
                lost = connection.scalars(theirs.returning(subject)).all()
                note_each(connection, Action.ACCESS_LOST, lost, door.id)


def rules_of(connection: Connection, person_id: str, camera: str | None = None) -> list[Rule]:
    """A person's own and then their groups', at one door or at all."""
    values = {"person": person_id, "camera": camera}
    own, shared = (_rules(connection, kind, _applying(kind, camera is not None), values) for kind in _SUBJECT)
    return own + sorted(shared, key=lambda rule: names.folded(rule.name))


@cache
def _applying(kind: Kind, at_one_door: bool) -> Executable:
    """Every visit asks, and building the query takes longer than running it."""
    subject, person = _SUBJECT[kind], bindparam("person", type_=people.c.id.type)
    their_groups = select(members.c.group_id).where(members.c.person_id == person)
    theirs = subject == person if kind == "person" else subject.in_(their_groups)
    return _query(kind, theirs, *[subject.table.c.camera == bindparam("camera")] * at_one_door)


def _require(connection: Connection, kind: Kind, ids: Collection[str]) -> None:
    if kind == "person":
        require_people(connection, ids)
    else:
        for group_id in ids:
            group_with_id(connection, group_id)


def _read(connection: Connection, kind: Kind, which: ColumnElement[bool]) -> list[Rule]:
    return _rules(connection, kind, _query(kind, which), {})


def _query(kind: Kind, *which: ColumnElement[bool]) -> Executable:
    table, owner = (allowed, people) if kind == "person" else (allowed_groups, groups)
    query = select(table.c.camera, *owner.c["id", "name"], *table.c["hours", "on_closed_days"])
    return query.select_from(table.join(owner)).where(*which)


def _rules(connection: Connection, kind: Kind, query: Executable, values: Mapping[str, object]) -> list[Rule]:
    return [
        Rule(camera, kind, subject, name, Hours.parse(hours) if hours else None, on_closed_days)
        for camera, subject, name, hours, on_closed_days in connection.execute(query, values)
    ]
