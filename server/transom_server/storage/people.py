"""Who is on the roster, with a face or without. Only this table holds names; all others hold ids."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import ColumnElement, Connection, ScalarSelect, bindparam, func, select, true

from transom_protocol import names
from transom_protocol.door.policy import EVERY_DAY, Days
from transom_protocol.names import quoted
from transom_server.storage.consent import WARNING, Consent
from transom_server.storage.database import Database, batches
from transom_server.storage.errors import NotFound
from transom_server.storage.looks import LookSummary
from transom_server.storage.schema import (
    earlier_consents,
    groups,
    looks,
    members,
    now,
    people,
    stored_columns,
)

NO_SUCH_PERSON = "there is no such person; they may have been erased"

_ID = select(people.c.id).where(people.c.name_digest == bindparam("digest"))
_NAMES = select(people.c.id, people.c.name).where(people.c.expires_at > bindparam("now"))
_SOME_NAMES = _NAMES.where(people.c.id.in_(bindparam("among", expanding=True)))
_ONE_NAME = (
    _NAMES.with_only_columns(people.c.name)
    .where(people.c.id == bindparam("id"))
    .with_for_update(read=True, key_share=True)
)


@dataclass(frozen=True)
class EnrolledPerson:
    id: str
    name: str
    consent: Consent | None
    """None for someone with no face: not yet enrolled, or with a badge-only pass."""
    enrolled_at: datetime
    looks: tuple[LookSummary, ...]
    earlier_consents: tuple[Consent, ...]
    """Those that a renewal replaced, oldest first."""
    external_id: str | None
    """Theirs in another system, such as HR's."""
    groups: tuple[str, ...]
    """By name."""
    badge_only: bool
    """Their badge is enough, with no face."""
    home_assistant: bool
    """They have opted in to a sensor of their own."""
    suspension: str | None = None
    """Why an admin or a roster has suspended them. They are still recognised, and no door opens."""
    days: Days = EVERY_DAY
    pass_days: Days = EVERY_DAY
    has_pin: bool = False
    learning: str | None = None
    """How they agreed that visits may refresh a look, if they did."""

    @property
    def has_expired(self) -> bool:
        """Their consent has, so they are not recognised either."""
        return bool(self.consent and self.consent.has_expired)

    @property
    def suspended(self) -> bool:
        return self.has_expired or bool(self.suspension)

    @property
    def expires_soon(self) -> bool:
        return bool(self.consent and self.consent.expires_soon)

    @property
    def needs_enrolling(self) -> bool:
        return not (self.consent or self.badge_only)


@dataclass
class PersonSummary:
    """Enough to list, search or choose among thousands."""

    id: str
    name: str
    external_id: str | None = None
    groups: tuple[str, ...] = ()
    has_no_face: bool = False
    badge_only: bool = False
    suspended: bool = False
    has_expired: bool = False
    expires_soon: bool = False
    last_day: date | None = None


@dataclass
class People:
    """Someone whose consent has expired is suspended: never named, but there to be renewed or erased."""

    _database: Database

    def all(
        self, *, suspended_too: bool = False, among: Collection[str] | None = None
    ) -> list[EnrolledPerson]:
        """In order of name."""
        whom = true() if suspended_too else people.c.expires_at > now()
        whom &= true() if among is None else people.c.id.in_(among)
        return sorted(self.where(whom), key=lambda person: names.folded(person.name))

    def summaries(self) -> list[PersonSummary]:
        """Of everyone, in order of name."""
        has_expired = people.c.expires_at <= now()
        query = select(
            *people.c["id", "name", "external_id"],
            people.c.consent == "",
            people.c.badge_only,
            people.c.suspension.is_not(None) | has_expired,
            has_expired,
            people.c.expires_at <= now() + WARNING,
            people.c.last_day,
        )
        with self._database.reading() as connection:
            rows, theirs = connection.execute(query).all(), _groups(connection, true())
        found = (
            PersonSummary(key, name, other, theirs.get(key, ()), *rest) for key, name, other, *rest in rows
        )
        return sorted(found, key=lambda person: names.folded(person.name))

    def names(self, among: Collection[str] | None = None) -> dict[str, str]:
        """The name of everyone whose consent holds, by id; or only of these few."""
        query = _NAMES if among is None else _SOME_NAMES
        return dict(self._database.rows(query, now=now(), among=list(among or ())))

    def held_name(self, person_id: str | None) -> str | None:
        """One of `names`. An erasure waits for this transaction, and then takes in what it wrote."""
        return self._database.value(_ONE_NAME, id=person_id, now=now()) if person_id else None

    def opted_in(self) -> dict[str, str]:
        """Those of `names` who want a sensor in Home Assistant."""
        query = select(*people.c["id", "name", "expires_at"]).where(people.c.home_assistant == true())
        return {row.id: row.name for row in self._database.rows(query) if row.expires_at > now()}

    def expiring(self) -> tuple[int, datetime | None]:
        """How many consents end soon, and when the first of them does."""
        soon = (people.c.expires_at > now()) & (people.c.expires_at <= now() + WARNING)
        ((count, first),) = self._database.rows(
            select(func.count(), func.min(people.c.expires_at)).where(soon)
        )
        return count, first

    def count_expired(self) -> int:
        return self._database.count(people.c.expires_at <= now())

    def count_suspended(self) -> int:
        """For any cause. Apart, each count runs along an index."""
        suspended = people.c.suspension.is_not(None), people.c.expires_at > now()
        with self._database.reading():
            return self.count_expired() + self._database.count(*suspended)

    def get(self, person_id: str) -> EnrolledPerson:
        for person in self.where(people.c.id == person_id):
            return person
        raise NotFound(NO_SUCH_PERSON)

    def require(self, person_ids: Collection[str]) -> None:
        for batch in batches(person_ids):
            if set(batch) - set(self._database.values(select(people.c.id).where(people.c.id.in_(batch)))):
                raise NotFound(NO_SUCH_PERSON)

    def find(self, name: str) -> EnrolledPerson | None:
        return next(iter(self.where(people.c.name_digest == names.digest(name))), None)

    def named(self, name: str) -> EnrolledPerson:
        with self._database.reading():
            return self.get(self.id_of(name))

    def id_of(self, name: str) -> str:
        if person_id := self._database.value(_ID, digest=names.digest(name)):
            return str(person_id)
        raise NotFound(f"no one called {quoted(name)} is enrolled")

    def where(self, whom: ColumnElement[bool]) -> list[EnrolledPerson]:
        with self._database.reading() as connection:
            return _read(connection, whom)


def consenting(link: ColumnElement[str]) -> ScalarSelect[str]:
    """The name behind an id in another table, unless their consent has expired."""
    return select(people.c.name).where(people.c.id == link, people.c.expires_at > now()).scalar_subquery()


def _read(connection: Connection, whom: ColumnElement[bool]) -> list[EnrolledPerson]:
    summaries, earlier = defaultdict(list), defaultdict(list)
    query = select(*earlier_consents.c["person_id", "consent", "expires_at", "consented_at"]).join(people)
    for person_id, *consent in connection.execute(query.where(whom).order_by(earlier_consents.c.number)):
        earlier[person_id].append(Consent(*consent))
    columns = looks.c["person_id", "id", "name", "frames", "missing_poses", "enrolled_at", "focal_px"]
    found = connection.execute(select(*columns).join(people).where(whom).order_by(looks.c.enrolled_at))
    for person_id, look_id, name, frames, missing, at, focal_px in found.all():
        summaries[person_id].append(
            LookSummary(look_id, name, frames, tuple(missing.split()), at, focal_px is not None, focal_px)
        )
    their_groups = _groups(connection, whom)
    return [
        EnrolledPerson(
            row.id,
            row.name,
            Consent(row.consent, row.expires_at, row.consented_at) if row.consent else None,
            row.enrolled_at,
            tuple(summaries[row.id]),
            tuple(earlier[row.id]),
            row.external_id,
            their_groups.get(row.id, ()),
            row.badge_only,
            row.home_assistant,
            row.suspension,
            Days(row.first_day, row.last_day),
            Days(row.pass_first_day, row.pass_last_day),
            has_pin=bool(row.pin_hash),
            learning=row.learning,
        )
        for row in connection.execute(select(*stored_columns(people)).where(whom)).all()
    ]


def _groups(connection: Connection, whom: ColumnElement[bool]) -> dict[str, tuple[str, ...]]:
    found = defaultdict(list)
    query = select(members.c.person_id, groups.c.name).join(groups).join(people).where(whom)
    for person_id, group in connection.execute(query).all():
        found[person_id].append(group)
    return {person_id: tuple(sorted(theirs, key=names.folded)) for person_id, theirs in found.items()}
