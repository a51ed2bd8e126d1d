"""A door's rules: at most one for each person and each group."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import msgspec
from sqlalchemy import Column, ColumnElement, select, true

from transom_protocol.door.hours import Hours
from transom_protocol.door.policy import EVERY_DAY, Days
from transom_protocol.names import folded
from transom_server.storage.database import Database
from transom_server.storage.schema import doors, group_rules, groups, members, people, person_rules

Kind: TypeAlias = Literal["person", "group"]
SUBJECT: dict[Kind, Column[str]] = {"person": person_rules.c.person_id, "group": group_rules.c.group_id}
TERMS = "hours", "on_closed_days", "first_day", "last_day"


@dataclass(frozen=True)
class Rule:
    door: str
    door_id: str
    kind: Kind
    id: str
    """The person's or the group's."""
    name: str
    hours: Hours | None
    """None for a rule that always holds, on closed days too."""
    on_closed_days: bool
    """The hours hold on closed days as well."""
    days: Days = EVERY_DAY

    def as_plain(self) -> dict[str, Any]:
        return vars(self) | {
            "hours": str(self.hours) if self.hours else None,
            "days": msgspec.to_builtins(self.days),
        }


@dataclass
class Rules:
    _database: Database

    def at(self, door_id: str) -> list[Rule]:
        """Groups first, in order of name."""
        return self._read("group", doors.c.id == door_id) + self._read("person", doors.c.id == door_id)

    def of_person(self, person_id: str) -> list[Rule]:
        """Their own and their groups', in order of door."""
        theirs = groups.c.id.in_(select(members.c.group_id).where(members.c.person_id == person_id))
        found = self._read("person", people.c.id == person_id) + self._read("group", theirs)
        return sorted(found, key=lambda rule: folded(rule.door))

    def of_group(self, group_id: str) -> list[Rule]:
        return sorted(self._read("group", groups.c.id == group_id), key=lambda rule: folded(rule.door))

    def doors_of(self, person_ids: Collection[str]) -> dict[str, list[str]]:
        """For a page of people, the doors at which each has any rule, their own or a group's."""
        own = select(person_rules.c.person_id, doors.c.name).join_from(person_rules, doors)
        shared = select(members.c.person_id, doors.c.name).select_from(
            members.join(groups).join(group_rules).join(doors)
        )
        query = own.where(person_rules.c.person_id.in_(person_ids)).union(
            shared.where(members.c.person_id.in_(person_ids))
        )
        found: dict[str, list[str]] = {person_id: [] for person_id in person_ids}
        for person_id, door in sorted(self._database.rows(query), key=lambda row: folded(row[1])):
            found[person_id].append(door)
        return found

    def people_at(self, door_id: str) -> dict[str, str]:
        """The names by id of those with any rule there, their own or a group's, in order of name."""
        own = select(person_rules.c.person_id).where(person_rules.c.door_id == door_id)
        allowed = select(group_rules.c.group_id).where(group_rules.c.door_id == door_id)
        shared = select(members.c.person_id).where(members.c.group_id.in_(allowed))
        rows = self._database.rows(select(*people.c["id", "name"]).where(people.c.id.in_(own.union(shared))))
        return {row.id: row.name for row in sorted(rows, key=lambda row: folded(row.name))}

    def doors_with_passes(self) -> set[str]:
        """The ids of those at which someone with a badge-only pass has a rule, their own or a group's."""
        holders = select(people.c.id).where(people.c.badge_only == true())
        their_groups = select(members.c.group_id).where(members.c.person_id.in_(holders))
        own = select(person_rules.c.door_id).where(person_rules.c.person_id.in_(holders))
        shared = select(group_rules.c.door_id).where(group_rules.c.group_id.in_(their_groups))
        return set(self._database.values(own.union(shared)))

    def _read(self, kind: Kind, which: ColumnElement[bool]) -> list[Rule]:
        table, owner = SUBJECT[kind].table, people if kind == "person" else groups
        query = select(
            *doors.c["name", "id"],
            *owner.c["id", "name"],
            *table.c[TERMS],
        )
        rows = self._database.rows(query.select_from(table.join(owner).join(doors)).where(which))
        rules = (
            Rule(
                door, door_id, kind, subject, name, hours and Hours.parse(hours), on_closed_days, Days(*days)
            )
            for door, door_id, subject, name, hours, on_closed_days, *days in rows
        )
        return sorted(rules, key=lambda rule: folded(rule.name))
