"""Removes people for good: record, looks, badges and waiting events. Their visits lose the name."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Table, delete, select, update

from transom_server.operations.actor import Actor
from transom_server.storage.audit import Action
from transom_server.storage.errors import NotFound
from transom_server.storage.gallery import Gallery
from transom_server.storage.people import NO_SUCH_PERSON
from transom_server.storage.revision import confine_change
from transom_server.storage.schema import earlier_consents, now, people, suspensions, visits
from transom_server.storage.upgrade import copies_before_upgrades


@dataclass(frozen=True)
class Erasure:
    person_ids: tuple[str, ...]
    journal_emptied: bool = True
    """False if a long reader kept old pages in SQLite's journal. Housekeeping then tries again."""


def erase_person(actor: Actor, person_id: str) -> Erasure:
    if not (erasure := erase_all(actor, [person_id], Action.ERASED)).person_ids:
        raise NotFound(NO_SUCH_PERSON)
    return erasure


def erase_all(actor: Actor, person_ids: Collection[str], action: Action) -> Erasure:
    """Those of them who are here."""
    return _erase(actor, people.c.id.in_(person_ids), action)


def erase_expired(actor: Actor, suspended_by_s: float | None = None) -> Erasure:
    """Everyone whose consent has expired, or only those suspended at that running time or before."""
    whom = people.c.expires_at <= now()
    if suspended_by_s is not None:
        whom &= people.c.id.in_(
            select(suspensions.c.person_id).where(suspensions.c.since_s <= suspended_by_s)
        )
    return _erase(actor, whom, Action.EXPIRED)


def delete_faces(gallery: Gallery, table: Table, *which: ColumnElement[bool]) -> None:
    """If there are such rows, the copies from before upgrades go too, whose schema is another."""
    with gallery.database.writing():
        if gallery.database.write(delete(table).where(*which)):
            for copy in copies_before_upgrades(gallery.folder):
                copy.unlink(missing_ok=True)


def _erase(actor: Actor, whom: ColumnElement[bool], action: Action) -> Erasure:
    database, theirs = actor.gallery.database, select(people.c.id).where(whom)
    if not database.has(whom):
        return Erasure(())
    with actor.changing(looks=True) as connection:
        ids = tuple(connection.scalars(theirs))
        # An expiry is final if the consent had been cut short: a backup may hold the longer one.
        cut_short = theirs.join(earlier_consents).where(earlier_consents.c.expires_at > people.c.expires_at)
        final = set(connection.scalars(cut_short)) if action is Action.EXPIRED else ids
        for link in (visits.c.person_id, visits.c.badge_holder_id):  # A small group would give them away.
            connection.execute(update(visits).where(link.in_(theirs)), {"group": None})
        if len(ids) == 1 and connection.scalar(theirs.where(people.c.expires_at > now())):
            confine_change(database, ids[0])
        delete_faces(actor.gallery, people, whom)
        actor.note_each(action, ids)
        actor.withdraw(final)
    return Erasure(ids, database.empty_journal())
