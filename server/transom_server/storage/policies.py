"""A door's policy: for the few people whom one decision concerns, or whole.

Every visit asks, and building a query takes longer than running it, so these are built once.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import Executable, bindparam, null, select, true, union_all, update

from transom_protocol import names
from transom_protocol.cards import MAX_LENGTH
from transom_protocol.door.hours import Hours
from transom_protocol.door.offline import needs_people, takes_badges_alone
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


def _among(ids: Any) -> tuple[Executable, Executable]:
    rules = _OWN.where(person_rules.c.person_id.in_(ids)), _SHARED.where(members.c.person_id.in_(ids))
    return _PEOPLE.where(people.c.id.in_(ids)), union_all(*rules)


_ONE = _among([bindparam("person")])
_PASS_HOLDERS = _among(select(people.c.id).where(people.c.badge_only == true()).correlate(None))
_CLOSED = select(closed_days.c.day).where(
    closed_days.c.door_id.is_(None) | (closed_days.c.door_id == bindparam("door"))
)
_days = lru_cache(maxsize=1024)(Days)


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

    def without_faces(self, door: Door) -> Policy:
        """With at least those who could pass while its server is away. Most often they are few."""
        if not needs_people(door.settings):
            return self.at(door)
        if takes_badges_alone(door.settings):
            return self.whole(door)
        with self._database.reading():
            holders = self._people(*_PASS_HOLDERS, door=door.id)
            return self._with_calendar(door, {key: one for key, one in holders.items() if one.rules})

    def keep_wrong_pins(self, person_id: str, wrong: WrongPins) -> None:
        row = {"wrong_pins": wrong.count, "wrong_pins_at": wrong.changed_at}
        self._database.write(update(people).where(people.c.id == person_id), row)

    def _with_calendar(self, door: Door, found: dict[str, Person]) -> Policy:
        closed = frozenset(self._database.values(_CLOSED, door=door.id))
        return Policy(door.settings, found, Calendar(self._database).time_zone(), closed)

    def _people(self, whom: Executable, their_rules: Executable, **values: str) -> dict[str, Person]:
        rows, rules = defaultdict(list), defaultdict(list)
        for row in self._database.rows(whom, **values):
            rows[row[0]].append(row)
        for person_id, *terms in self._database.rows(their_rules, **values):
            rules[person_id].append(_terms(*terms))
        at = now()
        return {person_id: _person(rows[person_id], rules[person_id], at) for person_id in sorted(rows)}


@lru_cache(maxsize=1024)
def _terms(hours: str | None, on_closed_days: bool, first: date, last: date, group: str | None) -> Terms:
    return Terms(Hours.parse(hours) if hours else None, on_closed_days, group, Days(first, last))


def _person(rows: list[Any], rules: list[Terms], at: datetime) -> Person:
    """There is a row for each badge. Unpacking one is far quicker than naming its columns."""
    person_id, expires_at, badge_only, consent, suspension, pin_hash, wrong, wrong_at, *days = rows[0][:-3]
    held = {number: _days(first, last) for *_, number, first, last in rows if number}
    return Person(
        person_id,
        tuple(sorted(rules, key=lambda rule: names.folded(rule.group or ""))),
        tuple(held),
        has_face=bool(consent),
        badge_only=badge_only,
        suspended=bool(suspension) or expires_at <= at,
        days=_days(*days[:2]),
        pass_days=_days(*days[2:]),
        badge_days={number: limits for number, limits in held.items() if limits},
        pin_hash=pin_hash,
        wrong_pins=WrongPins(wrong, wrong_at) if wrong_at else WrongPins(),
        expires_at=expires_at if consent else None,
    )


def _needs_calendar(person: Person) -> bool:
    of_rules = (rule.hours or rule.days for rule in person.rules)
    return any((person.days, person.pass_days, person.badge_days, *of_rules))
