"""Repeats the erasures, revocations, restrictions and merges that a database has missed."""

from sqlalchemy import delete, select, update

from transom_server.operations.actor import Actor
from transom_server.operations.erasure import erase_all
from transom_server.operations.merging import repeat_merges
from transom_server.operations.restrictions import repeat_restrictions
from transom_server.storage.audit import Action, Audit
from transom_server.storage.database import batches
from transom_server.storage.looks import first_version
from transom_server.storage.restrictions import Restriction
from transom_server.storage.schema import badges, cameras, doors, groups, looks, now, people, tokens


def apply_withdrawals(actor: Actor, *, of_the_site: bool = False) -> list[Restriction]:
    """Repeat what the audit or this server's file says was done. Returns the restrictions that mattered."""
    audit, database, repeated = actor.gallery.audit, actor.gallery.database, []
    with database.reading():
        unaudited = audit.file.ids() - audit.subjects(*Action.withdrawals())
        missed = audit.missed_restrictions()
        queries = (select(people.c.id).where(people.c.id.in_(some)) for some in batches(audit.withdrawn()))
        present = [person_id for query in queries for person_id in database.values(query)]
    if unaudited or missed or present:
        with actor.changing():
            _revoke_withdrawn(actor)
            repeated = repeat_restrictions(actor, audit.merges(), of_the_site=of_the_site)
            repeat_merges(actor, _successors(audit))
    erase_all(actor, present, Action.ERASED)
    return repeated


def _revoke_withdrawn(actor: Actor) -> None:
    """The audit takes in what only the file had, for the other servers."""
    audit = actor.gallery.audit
    with actor.changing(looks=True) as connection:
        withdrawn = audit.withdrawn()
        actor.note_each(Action.WITHDRAWN, withdrawn - audit.subjects(*Action.withdrawals()))
        for merged, kept in audit.file.merges().items() - audit.merges().items():
            actor.note(Action.MERGED, merged, kept)
        for table in (cameras, tokens, badges):
            valid = set(connection.scalars(select(table.c.id).where(table.c.revoked_at.is_(None))))
            connection.execute(update(table).where(table.c.id.in_(withdrawn & valid)), {"revoked_at": now()})
        deleted = set(map(first_version, withdrawn))
        for table in (doors, groups, looks):
            present = [one for one in connection.scalars(select(table.c.id)) if first_version(one) in deleted]
            connection.execute(delete(table).where(table.c.id.in_(present)))


def _successors(audit: Audit) -> dict[str, str]:
    """By the id of each record that a merge ended, the one that has its looks now, unless erased."""
    into, withdrawn = audit.file.merges() | audit.merges(), audit.withdrawn()
    found = {}
    for merged in into.keys() & withdrawn:
        chain = [merged]
        while chain[-1] in withdrawn and (kept := into.get(chain[-1])) and kept not in chain:
            chain.append(kept)
        if chain[-1] not in withdrawn:
            found[merged] = chain[-1]
    return found
