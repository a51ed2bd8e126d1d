"""Makes one record of two that are the same person."""

from itertools import count

from sqlalchemy import Connection, Table, delete, insert, select, update

from transom_server.storage import names
from transom_server.storage.audit import Action, note, note_each
from transom_server.storage.errors import Conflict
from transom_server.storage.gallery import Gallery
from transom_server.storage.groups import add_members
from transom_server.storage.people import EnrolledPerson, amend_person, person_with_id, record_consents
from transom_server.storage.schema import (
    allowed,
    badges,
    cameras,
    looks,
    members,
    new_id,
    outbox,
    stored_columns,
    templates,
    visits,
)


def merge_records(gallery: Gallery, kept: EnrolledPerson, other: EnrolledPerson) -> EnrolledPerson:
    """`kept` gains all that `other` has, whose emptied record is then erased. The newer consent holds."""
    with gallery.database.changing() as connection:
        if [person_with_id(connection, one.id) for one in (kept, other)] != [kept, other]:
            raise Conflict("one of them was changed from elsewhere in the meantime: try again")
        _move_looks(connection, kept, other)
        _move_access(connection, kept, other)
        for table in (visits, outbox):
            for link in table.c["person_id", "badge_holder_id"]:
                connection.execute(update(table).where(link == other.id), {link.name: kept.id})
        if other.consent:
            consents = [
                each for one in (kept, other) for each in (*one.earlier_consents, one.consent) if each
            ]
            record_consents(connection, kept.id, sorted(consents, key=lambda consent: consent.given_at))
        if other.consent and not kept.consent:  # As at their first enrolment.
            amend_person(connection, kept, badge_only=False)
        if other.external_id and not kept.external_id:
            amend_person(connection, other, external_id="")
            amend_person(connection, kept, external_id=other.external_id)
        note(connection, Action.MERGED, other.id, kept.id)
    gallery.people.erase_all([other.id], Action.ERASED)
    return gallery.people.get(kept.id)


def _move_looks(connection: Connection, kept: EnrolledPerson, other: EnrolledPerson) -> None:
    """Under new ids, since a stored look never changes."""
    taken = {names.folded(look.name) for look in kept.looks}
    for look in other.looks:
        numbered = (f"{look.name} {number}" if number > 1 else look.name for number in count(1))
        name = next(name for name in numbered if names.folded(name) not in taken)
        taken.add(names.folded(name))
        _copy(connection, looks, "id", look.id, id=(look_id := new_id()), person_id=kept.id, name=name)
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


def _copy(connection: Connection, table: Table, key: str, value: str, /, **changes: str) -> None:
    for row in (
        connection.execute(select(*stored_columns(table)).where(table.c[key] == value)).mappings().all()
    ):
        connection.execute(insert(table), {**row, **changes})
