"""Makes one record of two that are the same person."""

from collections.abc import Mapping
from itertools import count

from sqlalchemy import Connection, Table, delete, insert, select, update

from transom_server.storage import names
from transom_server.storage.audit import Action, note, note_each, subjects
from transom_server.storage.errors import Conflict
from transom_server.storage.gallery import Gallery
from transom_server.storage.groups import add_members
from transom_server.storage.looks import next_version
from transom_server.storage.people import (
    EnrolledPerson,
    amend_person,
    person_with_id,
    read_people,
    record_consents,
)
from transom_server.storage.schema import (
    allowed,
    badges,
    cameras,
    looks,
    members,
    outbox,
    people,
    stored_columns,
    templates,
    visits,
)


def merge_records(gallery: Gallery, kept: EnrolledPerson, other: EnrolledPerson) -> EnrolledPerson:
    """`kept` gains all that `other` has, whose emptied record is then erased. The newer consent holds."""
    with gallery.database.changing() as connection:
        if [person_with_id(connection, one.id) for one in (kept, other)] != [kept, other]:
            raise Conflict("one of them was changed from elsewhere in the meantime: try again")
        _move_all(connection, kept, other)
        note(connection, Action.MERGED, other.id, kept.id)
    gallery.audit.file.add_merges({other.id: kept.id})
    gallery.people.erase_all([other.id], Action.ERASED)
    return gallery.people.get(kept.id)


def repeat_merges(connection: Connection, successors: Mapping[str, str]) -> list[str]:
    """For rows from before those merges. Returns the records that it emptied, for the caller to erase.

    Where the kept record is not among the rows, the merged one goes on under its id.
    """
    emptied, expired = [], subjects(connection, Action.EXPIRED)
    for other_id, kept_id in sorted(successors.items()):
        for other in read_people(connection, people.c.id == other_id):
            if not read_people(connection, people.c.id == kept_id):
                if kept_id in expired:
                    continue
                _add_namesake(connection, other, kept_id)
            _move_all(connection, person_with_id(connection, kept_id), other)
            emptied.append(other_id)
    return emptied


def _add_namesake(connection: Connection, other: EnrolledPerson, person_id: str) -> None:
    """An empty record, which takes the name over."""
    connection.execute(update(people).where(people.c.id == other.id), {"name_digest": other.id})
    own = {"name_digest": names.digest(other.name), "external_id": None, "external_digest": None}
    _copy(connection, people, "id", other.id, id=person_id, consent="", **own)


def _move_all(connection: Connection, kept: EnrolledPerson, other: EnrolledPerson) -> None:
    _move_looks(connection, kept, other)
    _move_access(connection, kept, other)
    for table in (visits, outbox):
        for link in table.c["person_id", "badge_holder_id"]:
            connection.execute(update(table).where(link == other.id), {link.name: kept.id})
    if other.consent:
        consents = {each for one in (kept, other) for each in (*one.earlier_consents, one.consent) if each}
        record_consents(connection, kept.id, sorted(consents, key=lambda consent: consent.given_at))
    if other.consent and not kept.consent:  # As at their first enrolment.
        amend_person(connection, kept, badge_only=False)
    if other.external_id and not kept.external_id:
        amend_person(connection, other, external_id="")
        amend_person(connection, kept, external_id=other.external_id)


def _move_looks(connection: Connection, kept: EnrolledPerson, other: EnrolledPerson) -> None:
    """Under new ids, since a stored look never changes."""
    taken = {names.folded(look.name) for look in kept.looks}
    for look in other.looks:
        numbered = (f"{look.name} {number}" if number > 1 else look.name for number in count(1))
        name = next(name for name in numbered if names.folded(name) not in taken)
        taken.add(names.folded(name))
        look_id = next_version(look.id)
        _copy(connection, looks, "id", look.id, id=look_id, person_id=kept.id, name=name)
        _copy(connection, templates, "look_id", look.id, look_id=look_id)
    connection.execute(delete(looks).where(looks.c.person_id == other.id))


def _move_access(connection: Connection, kept: EnrolledPerson, other: EnrolledPerson) -> None:
    """At a door where both have a rule, that of `kept` stays."""
    own = connection.scalars(select(allowed.c.camera).where(allowed.c.person_id == kept.id)).all()
    gained = (allowed.c.person_id == other.id) & allowed.c.camera.not_in(own)
    for door_id in connection.scalars(select(cameras.c.id).join(allowed).where(gained)).all():
        note(connection, Action.ACCESS_GAINED, kept.id, door_id)
    connection.execute(update(allowed).where(gained), {"person_id": kept.id})
    for group_id in connection.scalars(
        select(members.c.group_id).where(members.c.person_id == other.id)
    ).all():
        add_members(connection, group_id, [kept.id])
    moving = update(badges).where(badges.c.person_id == other.id).values(person_id=kept.id)
    note_each(
        connection, Action.BADGE_ISSUED, connection.scalars(moving.returning(badges.c.id)).all(), kept.id
    )


def _copy(connection: Connection, table: Table, key: str, value: str, /, **changes: str | None) -> None:
    for row in (
        connection.execute(select(*stored_columns(table)).where(table.c[key] == value)).mappings().all()
    ):
        connection.execute(insert(table), {**row, **changes})
