"""A door's policy: for the few people whom one decision concerns, or whole.

Every visit asks, and building a query takes longer than running it, so these are built once.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import Executable, bindparam, null, select, update

from transom_protocol import names
from transom_protocol.cards import MAX_LENGTH
from transom_protocol.door.hours import Hours
from transom_protocol.door.pin import WrongPins
from transom_protocol.door.policy import Days, Person, Policy, Terms
from transom_server.storage.calendar import Calendar
from transom_server.storage.database import Database
from transom_server.storage.doors import Door
from transom_server.storage.rules import TERMS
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
_HOLDER = select(badges.c.person_id).where(_IS_HELD, badges.c.digest == bindparam("digest"))
_PEOPLE = (
    select(
        *people.c["id", "expires_at", "badge_only", "consent", "suspension"],
        *people.c["pin_hash", "wrong_pins", "wrong_pins_at"],
        *people.c["first_day", "last_day", "pass_first_day", "pass_last_day"],
        *badges.c["number", "first_day", "last_day"],
    )
    .outerjoin_from(people, badges, (badges.c.person_id == people.c.id) & _IS_HELD)
    .order_by(badges.c.issued_at.desc(), badges.c.id)
)
_OWN = select(person_rules.c.person_id, *person_rules.c[TERMS], null()).where(
    person_rules.c.door_id == bindparam("door")
)
_SHARED = (
    select(members.c.person_id, *group_rules.c[TERMS], groups.c.name)
    .select_from(members.join(groups).join(group_rules))
    .where(group_rules.c.door_id == bindparam("door"))
)
_RULED = _OWN.with_only_columns(person_rules.c.person_id).union(
    _SHARED.with_only_columns(members.c.person_id)
)
_EVERYONE = _PEOPLE.where(people.c.id.in_(_RULED)), _OWN.union_all(_SHARED)
_ONE = (
    _PEOPLE.where(people.c.id == bindparam("person")),
    _OWN.where(person_rules.c.person_id == bindparam("person")).union_all(
        _SHARED.where(members.c.person_id == bindparam("person"))
    ),
)
_CLOSED = select(closed_days.c.day).where(
    closed_days.c.door_id.is_(None) | (closed_days.c.door_id == bindparam("door"))
)
_hours = lru_cache(maxsize=256)(Hours.parse)


@dataclass
class Policies:
    _database: Database

    def at(self, door: Door | None, person_id: str | None = None, *, badge: str | None = None) -> Policy:
        """For this person, and for whoever holds the badge. `door` is None for a camera that is revoked."""
        with self._database.reading():
            ids = [person_id] if person_id else []
            if badge and len(badge) <= MAX_LENGTH:  # A card can be longer than any that is issued.
                ids += self._database.values(_HOLDER, digest=names.digest(badge))
            found: dict[str, Person] = {}
            for one in set(ids):
                found |= self._people(*_ONE, person=one, door=door.id if door else "")
            if not door:
                return Policy(people=found, is_revoked=True)
            if door.settings.needs_calendar or any(map(_needs_calendar, found.values())):
                return self._with_calendar(door, found)
            return Policy(door.settings, found)

    def whole(self, door: Door) -> Policy:
        """With everyone who has a rule there."""
        with self._database.reading():
            return self._with_calendar(door, self._people(*_EVERYONE, door=door.id))

    def keep_wrong_pins(self, person_id: str, wrong: WrongPins) -> None:
        row = {"wrong_pins": wrong.count, "wrong_pins_at": wrong.changed_at}
        self._database.write(update(people).where(people.c.id == person_id), row)

    def _with_calendar(self, door: Door, found: dict[str, Person]) -> Policy:
        closed = frozenset(self._database.values(_CLOSED, door=door.id))
        return Policy(door.settings, found, Calendar(self._database).time_zone(), closed)

    def _people(self, whom: Executable, their_rules: Executable, **values: str) -> dict[str, Person]:
        rows, rules = defaultdict(list), defaultdict(list)
        for row in self._database.rows(whom, **values):
            rows[row.id].append(row)
        for person_id, hours, on_closed_days, *days, group in self._database.rows(their_rules, **values):
            rules[person_id].append(Terms(hours and _hours(hours), on_closed_days, group, Days(*days)))
        return {person_id: _person(rows[person_id], rules[person_id]) for person_id in sorted(rows)}


def _person(rows: list[Any], rules: list[Terms]) -> Person:
    """There is a row for each badge."""
    own = rows[0]
    return Person(
        own.id,
        tuple(sorted(rules, key=lambda rule: names.folded(rule.group or ""))),
        tuple(row.number for row in rows if row.number),
        has_face=bool(own.consent),
        badge_only=own.badge_only,
        suspended=bool(own.suspension) or own.expires_at <= now(),
        days=Days(own.first_day, own.last_day),
        pass_days=Days(own.pass_first_day, own.pass_last_day),
        badge_days={row.number: days for row in rows if (days := Days(*row[-2:]))},
        pin_hash=own.pin_hash,
        wrong_pins=WrongPins(own.wrong_pins, own.wrong_pins_at) if own.wrong_pins_at else WrongPins(),
        expires_at=own.expires_at if own.consent else None,
    )


def _needs_calendar(person: Person) -> bool:
    of_rules = (rule.hours or rule.days for rule in person.rules)
    return any((person.days, person.pass_days, person.badge_days, *of_rules))
