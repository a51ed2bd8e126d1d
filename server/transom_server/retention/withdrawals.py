"""Keeps erasures and revocations in force, whichever backup or older database comes back."""

from sqlalchemy import Connection, select, update

from transom_server.storage.audit import Action, Audit, note, subjects
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import cameras, now, people, tokens


def apply_withdrawals(gallery: Gallery) -> None:
    """Erase or revoke whatever the audit or this server's file says was, and is here all the same."""
    with gallery.database.reading() as connection:
        unaudited = gallery.audit.listed() - subjects(connection, *Action.withdrawals())
        present = gallery.audit.withdrawn(connection) & set(connection.scalars(select(people.c.id)))
    if unaudited:
        with gallery.database.changing() as connection:
            revoke_withdrawn(gallery.audit, connection)
    gallery.people.erase_all(present, Action.ERASED)


def revoke_withdrawn(audit: Audit, connection: Connection) -> set[str]:
    """Returns every withdrawn id. The audit takes in those that only the file had, for the other servers."""
    withdrawn = audit.withdrawn(connection)
    for subject in withdrawn - subjects(connection, *Action.withdrawals()):
        note(connection, Action.WITHDRAWN, subject)
    for table in (cameras, tokens):
        valid = set(connection.scalars(select(table.c.id).where(table.c.revoked_at.is_(None))))
        connection.execute(update(table).where(table.c.id.in_(withdrawn & valid)), {"revoked_at": now()})
    return withdrawn
