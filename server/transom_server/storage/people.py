"""Who is on the roster, with a face or without. Only this table holds names; all others hold ids."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import (
    ColumnElement,
    Connection,
    ScalarSelect,
    bindparam,
    delete,
    func,
    insert,
    select,
    true,
    update,
)

from transom_server.storage import names
from transom_server.storage.audit import Action, Audit, note
from transom_server.storage.consent import WARNING, Consent
from transom_server.storage.database import Database, batches
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.looks import LookSummary, NewLook, insert_look
from transom_server.storage.names import quoted
from transom_server.storage.revision import confine_change
from transom_server.storage.schema import (
    NEVER,
    earlier_consents,
    groups,
    looks,
    members,
    new_id,
    now,
    people,
    stored_columns,
    suspensions,
    visits,
)
from transom_server.storage.upgrade import copies_before_upgrades

NO_SUCH_PERSON = "there is no such person; they may have been erased"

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

    @property
    def suspended(self) -> bool:
        return bool(self.consent and self.consent.has_expired)

    @property
    def expires_soon(self) -> bool:
        return bool(self.consent and self.consent.expires_soon)

    @property
    def needs_enrolling(self) -> bool:
        return not (self.consent or self.badge_only)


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
            return sorted(read_people(connection, whom), key=lambda person: names.folded(person.name))

    def names(self, among: Collection[str] | None = None) -> dict[str, str]:
        """The name of everyone whose consent holds, by id; or only of these few."""
        query = _NAMES if among is None else _SOME_NAMES
        rows = self._database.rows(query, now=now(), among=list(among or ()))
        return {row[0]: row[1] for row in rows}

    def opted_in(self) -> dict[str, str]:
        """Those of `names` who want a sensor in Home Assistant."""
        query = select(*people.c["id", "name", "expires_at"]).where(people.c.home_assistant == true())
        with self._database.reading() as connection:
            return {row.id: row.name for row in connection.execute(query) if row.expires_at > now()}

    def expiring(self) -> tuple[int, datetime | None]:
        """How many consents end soon, and when the first of them does."""
        soon = (people.c.expires_at > now()) & (people.c.expires_at <= now() + WARNING)
        with self._database.reading() as connection:
            count, first = connection.execute(
                select(func.count(), func.min(people.c.expires_at)).where(soon)
            ).one()
        return count, first

    def count_suspended(self) -> int:
        with self._database.reading() as connection:
            return connection.execute(select(func.count()).where(people.c.expires_at <= now())).scalar_one()

    def get(self, person_id: str) -> EnrolledPerson:
        with self._database.reading() as connection:
            return person_with_id(connection, person_id)

    def find(self, name: str) -> EnrolledPerson | None:
        with self._database.reading() as connection:
            return next(iter(read_people(connection, people.c.name_digest == names.digest(name))), None)

    def named(self, name: str) -> EnrolledPerson:
        if person := self.find(name):
            return person
        raise NotFound(f"no one called {quoted(name)} is enrolled")

    def add(
        self, name: str, consent: Consent, look: NewLook, noting: Sequence[Action] = ()
    ) -> EnrolledPerson:
        """Someone new, or someone of this name with no face so far, whose badge-only pass then ends."""
        name = names.clean(name)
        with self._database.changing() as connection:
            row = {"enrolled_at": now(), **_consent_columns(consent)}
            waiting = (people.c.name_digest == names.digest(name)) & (people.c.consent == "")
            if person_id := connection.scalar(select(people.c.id).where(waiting)):
                amend_person(connection, person_with_id(connection, person_id), badge_only=False)
                connection.execute(update(people).where(people.c.id == person_id), row)
            else:
                row |= {"id": (person_id := new_id()), **_free_name(connection, name, person_id)}
                connection.execute(insert(people), row)
            insert_look(connection, person_id, look)
            if not consent.has_expired:
                confine_change(connection, person_id)
            for action in (Action.ENROLLED, *noting):
                note(connection, action, person_id)
            return person_with_id(connection, person_id)

    def add_without_face(
        self, name: str, *, external_id: str | None = None, badge_only: bool = False
    ) -> EnrolledPerson:
        with self._database.changing(same_looks=True) as connection:
            person = insert_without_face(connection, name)
            amend_person(connection, person, external_id=external_id, badge_only=badge_only)
            return person_with_id(connection, person.id)

    def amend(
        self,
        person_id: str,
        *,
        name: str | None = None,
        external_id: str | None = None,
        badge_only: bool | None = None,
        home_assistant: bool | None = None,
    ) -> EnrolledPerson:
        """Change what is given, all or nothing. An empty external id removes it."""
        with self._database.changing(same_looks=True) as connection:
            person = person_with_id(connection, person_id)
            if name is not None:
                rename_person(connection, person, name)
            amend_person(
                connection,
                person,
                external_id=external_id,
                badge_only=badge_only,
                home_assistant=home_assistant,
            )
            return person_with_id(connection, person_id)

    def add_look(
        self, person: EnrolledPerson, look: NewLook, noting: Sequence[Action] = ()
    ) -> EnrolledPerson:
        """Replaces a look of the same name."""
        with self._database.changing() as connection:
            if person_with_id(connection, person.id).looks != person.looks:
                raise Conflict(f"{person.name} was enrolled from elsewhere in the meantime: try again")
            replaced = [old.id for old in person.looks if names.folded(old.name) == names.folded(look.name)]
            connection.execute(delete(looks).where(looks.c.id.in_(replaced)))
            insert_look(connection, person.id, replace(look, replaces=next(iter(replaced), None)))
            confine_change(connection, person.id)
            for action in (Action.LOOK_ADDED, *noting):
                note(connection, action, person.id)
            return person_with_id(connection, person.id)

    def delete_look(self, person_id: str, look_id: str) -> EnrolledPerson:
        """With its crops and templates. No restore brings it back."""
        with self._database.changing() as connection:
            person = person_with_id(connection, person_id)
            if look_id not in (look.id for look in person.looks):
                raise NotFound(f"{quoted(person.name)} has no such look")
            if len(person.looks) == 1:
                raise Conflict(
                    f"that is the only look of {quoted(person.name)}: add another first, or erase them"
                )
            connection.execute(delete(looks).where(looks.c.id == look_id))
            confine_change(connection, person_id)
            note(connection, Action.LOOK_DELETED, look_id, person_id)
            self._audit.keep_withdrawn([look_id])
            self._drop_older_copies()
        self._database.empty_journal()
        return self.get(person_id)

    def rename(self, person_id: str, name: str) -> EnrolledPerson:
        return self.amend(person_id, name=name)

    def renew(self, person_id: str, consent: Consent) -> EnrolledPerson:
        with self._database.changing() as connection:
            before = person_with_id(connection, person_id)
            if not before.consent:
                raise Conflict(f"{quoted(before.name)} has no face enrolled, and so no consent to renew")
            record_consents(connection, person_id, [*before.earlier_consents, before.consent, consent])
            return person_with_id(connection, person_id)

    def erase(self, person_id: str) -> Erasure:
        """Remove their record, crops, templates, badges and waiting events, and unlink their visits."""
        erasure = self.erase_all([person_id], Action.ERASED)
        if not erasure.person_ids:
            raise NotFound(NO_SUCH_PERSON)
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
            theirs = select(people.c.id).where(whom)
            for link in (visits.c.person_id, visits.c.badge_holder_id):  # A small group would give them away.
                connection.execute(update(visits).where(link.in_(theirs)), {"group": None})
            if len(ids) == 1 and connection.scalar(theirs.where(people.c.expires_at > now())):
                confine_change(connection, ids[0])
            connection.execute(delete(people).where(whom))
            for person_id in ids:
                note(connection, action, person_id)
            self._audit.keep_withdrawn(final)
            self._drop_older_copies()
        return Erasure(ids, self._database.empty_journal())

    def _drop_older_copies(self) -> None:
        """They have an older schema, so no one can be picked out of them."""
        for copy in copies_before_upgrades(self._database.file.parent) if self._database.file else ():
            copy.unlink(missing_ok=True)


def consenting_name(connection: Connection, person_id: str) -> str | None:
    """The shared lock makes an erasure wait for this transaction, and then take in what it wrote."""
    name: str | None = connection.scalar(_ONE_NAME, {"id": person_id, "now": now()})
    return name


def consenting(link: ColumnElement[str]) -> ScalarSelect[str]:
    """The name behind an id in another table, unless their consent has expired."""
    return select(people.c.name).where(people.c.id == link, people.c.expires_at > now()).scalar_subquery()


def require_people(connection: Connection, person_ids: Collection[str]) -> None:
    for batch in batches(person_ids):
        if set(batch) - set(connection.scalars(select(people.c.id).where(people.c.id.in_(batch)))):
            raise NotFound(NO_SUCH_PERSON)


def insert_without_face(connection: Connection, name: str) -> EnrolledPerson:
    name, person_id, added_at = names.clean(name), new_id(), now()
    row = {"id": person_id, "enrolled_at": added_at, **_free_name(connection, name, person_id)}
    connection.execute(insert(people), row | _consent_columns(Consent("", NEVER)))
    note(connection, Action.ADDED, person_id)
    return EnrolledPerson(person_id, name, None, added_at, (), (), None, (), False, False)


def record_consents(connection: Connection, person_id: str, consents: Sequence[Consent]) -> None:
    """All that they have given, oldest first. The last one holds."""
    for table in (earlier_consents, suspensions):
        connection.execute(delete(table).where(table.c.person_id == person_id))
    for number, earlier in enumerate(consents[:-1]):
        row = {"person_id": person_id, "number": number}
        connection.execute(insert(earlier_consents), row | _consent_columns(earlier))
    _change(connection, person_id, Action.CONSENT_RENEWED, **_consent_columns(consents[-1]))


def rename_person(connection: Connection, person: EnrolledPerson, name: str) -> None:
    _change(connection, person.id, Action.RENAMED, **_free_name(connection, names.clean(name), person.id))


def amend_person(
    connection: Connection,
    person: EnrolledPerson,
    *,
    external_id: str | None = None,
    badge_only: bool | None = None,
    home_assistant: bool | None = None,
) -> None:
    """Change what is given. An empty external id removes it."""
    if external_id is not None:
        external_id = names.clean(external_id, "external id") if external_id.strip() else ""
    if external_id not in (None, person.external_id or ""):
        digest = names.digest(external_id) if external_id else None
        others = select(people.c.name).where(people.c.external_digest == digest, people.c.id != person.id)
        if digest and (holder := connection.scalar(others)):
            raise Conflict(f"{holder} has the external id {quoted(external_id)} already")
        columns = {"external_id": external_id or None, "external_digest": digest}
        _change(connection, person.id, Action.EXTERNAL_ID_CHANGED, **columns)
    if badge_only not in (None, person.badge_only):
        action = Action.BADGE_ONLY_GIVEN if badge_only else Action.BADGE_ONLY_ENDED
        _change(connection, person.id, action, badge_only=badge_only)
    if home_assistant not in (None, person.home_assistant):
        action = Action.HOME_ASSISTANT_ON if home_assistant else Action.HOME_ASSISTANT_OFF
        _change(connection, person.id, action, home_assistant=home_assistant)


def _change(connection: Connection, person_id: str, action: Action, **columns: object) -> None:
    connection.execute(update(people).where(people.c.id == person_id), columns)
    note(connection, action, person_id)


def _consent_columns(consent: Consent) -> dict[str, object]:
    return {"consent": consent.text, "consented_at": consent.given_at, "expires_at": consent.expires_at}


def _free_name(connection: Connection, name: str, person_id: str) -> dict[str, object]:
    digest = names.digest(name)
    if connection.scalar(select(people.c.id).where(people.c.name_digest == digest)) not in (None, person_id):
        raise Conflict(f"someone called {quoted(name)} is enrolled already")
    return {"name": name, "name_digest": digest}


def person_with_id(connection: Connection, person_id: str) -> EnrolledPerson:
    if found := read_people(connection, people.c.id == person_id):
        return found[0]
    raise NotFound(NO_SUCH_PERSON)


def read_people(connection: Connection, whom: ColumnElement[bool]) -> list[EnrolledPerson]:
    summaries, earlier, their_groups = defaultdict(list), defaultdict(list), defaultdict(list)
    query = select(*earlier_consents.c["person_id", "consent", "expires_at", "consented_at"]).join(people)
    for person_id, *consent in connection.execute(query.where(whom).order_by(earlier_consents.c.number)):
        earlier[person_id].append(Consent(*consent))
    columns = looks.c["person_id", "id", "name", "frames", "missing_poses", "enrolled_at"]
    for look in connection.execute(select(*columns).join(people).where(whom).order_by(looks.c.enrolled_at)):
        summaries[look.person_id].append(
            LookSummary(look.id, look.name, look.frames, tuple(look.missing_poses.split()), look.enrolled_at)
        )
    query = select(members.c.person_id, groups.c.name).join(groups).join(people).where(whom)
    for person_id, group in connection.execute(query):
        their_groups[person_id].append(group)
    return [
        EnrolledPerson(
            row.id,
            row.name,
            Consent(row.consent, row.expires_at, row.consented_at) if row.consent else None,
            row.enrolled_at,
            tuple(summaries[row.id]),
            tuple(earlier[row.id]),
            row.external_id,
            tuple(sorted(their_groups[row.id], key=names.folded)),
            row.badge_only,
            row.home_assistant,
        )
        for row in connection.execute(select(*stored_columns(people)).where(whom))
    ]
