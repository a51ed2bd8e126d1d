"""A door's policy, read for the few people whom one decision concerns.

Every visit asks, and building a query takes longer than running it, so these are built once.
"""

from dataclasses import dataclass

from sqlalchemy import bindparam, null, select

from transom_protocol import names
from transom_protocol.cards import MAX_LENGTH
from transom_protocol.door.hours import Hours
from transom_protocol.door.policy import Days, Person, Policy, Terms
from transom_server.storage.calendar import Calendar
from transom_server.storage.database import Database
from transom_server.storage.doors import Door
from transom_server.storage.rules import Rules
from transom_server.storage.schema import (
    badges,
    closed_days,
    group_rules,
    groups,
    members,
    now,
    people,
    person_rules,
)

_IS_HELD = badges.c.revoked_at.is_(None)
_TERMS = "hours", "on_closed_days", "first_day", "last_day"
_HOLDER = select(badges.c.person_id).where(_IS_HELD, badges.c.digest == bindparam("digest"))
_PERSON = (
    select(
        *people.c["expires_at", "badge_only", "consent", "suspension"],
        *people.c["first_day", "last_day", "pass_first_day", "pass_last_day"],
        *badges.c["number", "first_day", "last_day"],
    )
    .outerjoin_from(people, badges, (badges.c.person_id == people.c.id) & _IS_HELD)
    .where(people.c.id == bindparam("person"))
    .order_by(badges.c.issued_at.desc(), badges.c.id)
)
_RULES = (
    select(*person_rules.c[_TERMS], null())
    .where(person_rules.c.person_id == bindparam("person"), person_rules.c.door_id == bindparam("door"))
    .union_all(
        select(*group_rules.c[_TERMS], groups.c.name)
        .select_from(members.join(groups).join(group_rules))
        .where(members.c.person_id == bindparam("person"), group_rules.c.door_id == bindparam("door"))
    )
)
_CLOSED = select(closed_days.c.day).where(
    closed_days.c.door_id.is_(None) | (closed_days.c.door_id == bindparam("door"))
)


@dataclass
class Policies:
    _database: Database

    def at(self, door: Door | None, person_id: str | None = None, *, badge: str | None = None) -> Policy:
        """For this person, and for whoever holds the badge. `door` is None for a camera that is revoked."""
        with self._database.reading():
            ids = [person_id] if person_id else []
            if badge and len(badge) <= MAX_LENGTH:  # A card can be longer than any that is issued.
                ids += self._database.values(_HOLDER, digest=names.digest(badge))
            found = {one: person for one in set(ids) if (person := self._person(one, door))}
            if not door:
                return Policy(people=found, is_revoked=True)
            if not any(map(_needs_calendar, found.values())):
                return Policy(door.settings, found)
            closed = frozenset(self._database.values(_CLOSED, door=door.id))
            return Policy(door.settings, found, Calendar(self._database).time_zone(), closed)

    def whole(self, door: Door) -> Policy:
        """With everyone who has a rule there."""
        with self._database.reading():
            ids = Rules(self._database).people_at(door.id)
            found = {one: person for one in ids if (person := self._person(one, door))}
            closed = frozenset(self._database.values(_CLOSED, door=door.id))
            return Policy(door.settings, found, Calendar(self._database).time_zone(), closed)

    def _person(self, person_id: str, door: Door | None) -> Person | None:
        if not (rows := self._database.rows(_PERSON, person=person_id)):
            return None
        rules = self._database.rows(_RULES, person=person_id, door=door.id) if door else []
        terms = (
            Terms(hours and Hours.parse(hours), on_closed_days, group, Days(*days))
            for hours, on_closed_days, *days, group in rules
        )
        return Person(
            person_id,
            tuple(sorted(terms, key=lambda rule: names.folded(rule.group or ""))),
            tuple(row.number for row in rows if row.number),
            has_face=bool(rows[0].consent),
            badge_only=rows[0].badge_only,
            suspended=bool(rows[0].suspension) or rows[0].expires_at <= now(),
            days=Days(rows[0].first_day, rows[0].last_day),
            pass_days=Days(rows[0].pass_first_day, rows[0].pass_last_day),
            badge_days={row.number: days for row in rows if (days := Days(*row[-2:]))},
        )


def _needs_calendar(person: Person) -> bool:
    of_rules = (rule.hours or rule.days for rule in person.rules)
    return any((person.days, person.pass_days, person.badge_days, *of_rules))
