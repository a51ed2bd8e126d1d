"""Repeats the erasures, revocations and merges that a database has missed, as a restored one may have."""

from sqlalchemy import Connection, delete, select, update

from transom_server.storage.audit import Action, Audit, merges, note, subjects
from transom_server.storage.database import batches
from transom_server.storage.gallery import Gallery
from transom_server.storage.looks import first_version
from transom_server.storage.merging import repeat_merges
from transom_server.storage.schema import badges, cameras, groups, looks, now, people, tokens


def apply_withdrawals(gallery: Gallery) -> None:
    """Erase or revoke whatever the audit or this server's file says was, and is here all the same."""
    audit = gallery.audit
    with gallery.database.reading() as connection:
        unaudited = audit.file.ids() - subjects(connection, *Action.withdrawals())
        present = [
            person_id
            for some in batches(audit.withdrawn(connection))
            for person_id in connection.scalars(select(people.c.id).where(people.c.id.in_(some)))
        ]
    if unaudited or present:
        with gallery.database.changing() as connection:
            revoke_withdrawn(audit, connection)
            repeat_merges(connection, audit.successors(connection))
    gallery.people.erase_all(present, Action.ERASED)


def revoke_withdrawn(audit: Audit, connection: Connection) -> set[str]:
    """Returns every withdrawn id. The audit takes in what only the file had, for the other servers."""
    withdrawn = audit.withdrawn(connection)
    for subject in withdrawn - subjects(connection, *Action.withdrawals()):
        note(connection, Action.WITHDRAWN, subject)
    for merged, kept in audit.file.merges().items() - merges(connection).items():
        note(connection, Action.MERGED, merged, kept)
    for table in (cameras, tokens):
        valid = set(connection.scalars(select(table.c.id).where(table.c.revoked_at.is_(None))))
        connection.execute(update(table).where(table.c.id.in_(withdrawn & valid)), {"revoked_at": now()})
    deleted = set(map(first_version, withdrawn))
    for table in (badges, groups, looks):
        present = [one for one in connection.scalars(select(table.c.id)) if first_version(one) in deleted]
        connection.execute(delete(table).where(table.c.id.in_(present)))
    return withdrawn
