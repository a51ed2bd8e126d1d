"""Who is enrolled. A name is stored here and nowhere else; all other tables hold the opaque id."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, true, update

from transom_server.storage import names
from transom_server.storage.audit import Action, Audit, note
from transom_server.storage.consent import Consent
from transom_server.storage.database import Database
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.looks import LookSummary, NewLook, insert_look
from transom_server.storage.schema import earlier_consents, looks, new_id, now, people, suspensions
from transom_server.storage.upgrade import copies_before_upgrades


@dataclass(frozen=True)
class EnrolledPerson:
    id: str
    name: str
    consent: Consent
    enrolled_at: datetime
    looks: tuple[LookSummary, ...]
    earlier_consents: tuple[Consent, ...]
    """Those that a renewal replaced, oldest first."""


@dataclass(frozen=True)
class Erasure:
    person_ids: tuple[str, ...]
    journal_emptied: bool = True
    """False if a long reader kept old pages in SQLite's journal. Housekeeping then tries again."""


class People:
    """Someone whose consent has expired is suspended: never named, but there to be renewed or erased."""

    def __init__(self, database: Database, audit: Audit) -> None:
        self._database = database
        self._audit = audit

    def all(self, *, suspended_too: bool = False) -> list[EnrolledPerson]:
        """In order of name."""
        whom = true() if suspended_too else people.c.expires_at > now()
        with self._database.reading() as connection:
            return sorted(_read(connection, whom), key=lambda person: names.folded(person.name))

    def names(self) -> dict[str, str]:
        """The name of everyone whose consent holds, by id."""
        with self._database.reading() as connection:
            rows = connection.execute(select(people.c.id, people.c.name).where(people.c.expires_at > now()))
            return {row.id: row.name for row in rows}

    def count_suspended(self) -> int:
        with self._database.reading() as connection:
            return connection.execute(count_suspended()).scalar_one()

    def get(self, person_id: str) -> EnrolledPerson:
        with self._database.reading() as connection:
            return _one(connection, person_id)

    def find(self, name: str) -> EnrolledPerson | None:
        with self._database.reading() as connection:
            return next(iter(_read(connection, people.c.name_digest == names.digest(name))), None)

    def named(self, name: str) -> EnrolledPerson:
        if person := self.find(name):
            return person
        raise NotFound(f"no one called {name!r} is enrolled")

    def add(self, name: str, consent: Consent, look: NewLook) -> EnrolledPerson:
        name, person_id = names.clean(name), new_id()
        with self._database.changing() as connection:
            row = {"id": person_id, "enrolled_at": now(), **_free_name(connection, name, person_id)}
            connection.execute(insert(people), row | _consent_columns(consent))
            insert_look(connection, person_id, look)
            note(connection, Action.ENROLLED, person_id)
            return _one(connection, person_id)

    def add_look(self, person: EnrolledPerson, look: NewLook) -> EnrolledPerson:
        """Replaces a look of the same name."""
        with self._database.changing() as connection:
            if _one(connection, person.id).looks != person.looks:
                raise Conflict(f"{person.name} was enrolled from elsewhere in the meantime: try again")
            replaced = [old.id for old in person.looks if names.folded(old.name) == names.folded(look.name)]
            connection.execute(delete(looks).where(looks.c.id.in_(replaced)))
            insert_look(connection, person.id, look)
            note(connection, Action.LOOK_ADDED, person.id)
            return _one(connection, person.id)

    def rename(self, person_id: str, name: str) -> EnrolledPerson:
        with self._database.changing() as connection:
            _one(connection, person_id)
            columns = _free_name(connection, names.clean(name), person_id)
            connection.execute(update(people).where(people.c.id == person_id), columns)
            note(connection, Action.RENAMED, person_id)
            return _one(connection, person_id)

    def renew(self, person_id: str, consent: Consent) -> EnrolledPerson:
        with self._database.changing() as connection:
            before = _one(connection, person_id)
            row = {"person_id": person_id, "number": len(before.earlier_consents)}
            connection.execute(insert(earlier_consents), row | _consent_columns(before.consent))
            connection.execute(delete(suspensions).where(suspensions.c.person_id == person_id))
            connection.execute(update(people).where(people.c.id == person_id), _consent_columns(consent))
            note(connection, Action.CONSENT_RENEWED, person_id)
            return _one(connection, person_id)

    def erase(self, person_id: str) -> Erasure:
        """Remove their name, consent, crops, templates and waiting events, and unlink their visits."""
        erasure = self.erase_all([person_id], Action.ERASED)
        if not erasure.person_ids:
            raise NotFound(f"no one has the id {person_id!r}")
        return erasure

    def erase_all(self, person_ids: Collection[str], action: Action) -> Erasure:
        """Those of them who are here."""
        return self._erase(people.c.id.in_(person_ids), action)

    def erase_expired(self, suspended_by_s: float | None = None) -> Erasure:
        """Everyone whose consent has expired, or only those suspended at that running time or before."""
        whom = people.c.expires_at <= now()
        if suspended_by_s is not None:
            whom &= people.c.id.in_(
                select(suspensions.c.person_id).where(suspensions.c.since_s <= suspended_by_s)
            )
        return self._erase(whom, Action.EXPIRED)

    def _erase(self, whom: ColumnElement[bool], action: Action) -> Erasure:
        with self._database.reading() as connection:
            if not connection.scalar(select(people.c.id).where(whom).limit(1)):
                return Erasure(())
        with self._database.changing() as connection:
            ids = tuple(connection.scalars(select(people.c.id).where(whom)))
            # An expiry is final if the consent had been cut short: a backup may hold the longer one.
            longer = (
                select(people.c.id)
                .join(earlier_consents)
                .where(earlier_consents.c.expires_at > people.c.expires_at)
            )
            final = set(connection.scalars(longer.where(whom))) if action is Action.EXPIRED else ids
            connection.execute(delete(people).where(whom))
            for person_id in ids:
                note(connection, action, person_id)
            self._audit.keep_withdrawn(final)
            # These have an older schema, so the person cannot be picked out of them.
            for copy in copies_before_upgrades(self._database.file.parent) if self._database.file else ():
                copy.unlink(missing_ok=True)
        return Erasure(ids, self._database.empty_journal())


def consenting_name(connection: Connection, person_id: str) -> str | None:
    """The shared lock makes an erasure wait for this transaction, and then take in what it wrote."""
    query = select(people.c.name).where(people.c.id == person_id, people.c.expires_at > now())
    name: str | None = connection.scalar(query.with_for_update(read=True, key_share=True))
    return name


def count_suspended() -> Select[int]:
    return select(func.count()).where(people.c.expires_at <= now())


def _consent_columns(consent: Consent) -> dict[str, object]:
    return {"consent": consent.text, "consented_at": consent.given_at, "expires_at": consent.expires_at}


def _free_name(connection: Connection, name: str, person_id: str) -> dict[str, object]:
    digest = names.digest(name)
    if connection.scalar(select(people.c.id).where(people.c.name_digest == digest)) not in (None, person_id):
        raise Conflict(f"someone called {name!r} is enrolled already")
    return {"name": name, "name_digest": digest}


def _one(connection: Connection, person_id: str) -> EnrolledPerson:
    if found := _read(connection, people.c.id == person_id):
        return found[0]
    raise NotFound(f"no one has the id {person_id!r}; they may have been erased")


def _read(connection: Connection, whom: ColumnElement[bool]) -> list[EnrolledPerson]:
    summaries, earlier = defaultdict(list), defaultdict(list)
    query = select(*earlier_consents.c["person_id", "consent", "expires_at", "consented_at"]).join(people)
    for person_id, *consent in connection.execute(query.where(whom).order_by(earlier_consents.c.number)):
        earlier[person_id].append(Consent(*consent))
    columns = looks.c["person_id", "id", "name", "frames", "missing_poses", "enrolled_at"]
    for look in connection.execute(select(*columns).join(people).where(whom).order_by(looks.c.enrolled_at)):
        summaries[look.person_id].append(
            LookSummary(look.id, look.name, look.frames, tuple(look.missing_poses.split()), look.enrolled_at)
        )
    columns = people.c["id", "name", "consent", "expires_at", "consented_at", "enrolled_at"]
    return [
        EnrolledPerson(
            row.id,
            row.name,
            Consent(row.consent, row.expires_at, row.consented_at),
            row.enrolled_at,
            tuple(summaries[row.id]),
            tuple(earlier[row.id]),
        )
        for row in connection.execute(select(*columns).where(whom))
    ]
