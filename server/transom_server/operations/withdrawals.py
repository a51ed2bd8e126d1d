"""Repeats the erasures, revocations, restrictions and merges that a database has missed."""

from sqlalchemy import select, update

from transom_server.operations.actor import Actor
from transom_server.operations.erasure import delete_faces, erase_all
from transom_server.operations.merging import repeat_merges
from transom_server.operations.restrictions import repeat_restrictions
from transom_server.storage.audit import Action
from transom_server.storage.database import batches
from transom_server.storage.looks import first_version
from transom_server.storage.restrictions import Restriction
from transom_server.storage.schema import badges, cameras, doors, groups, looks, now, people, tokens
from transom_server.storage.withdrawals import Withdrawals


def apply_withdrawals(actor: Actor, *, of_the_site: bool = False) -> list[Restriction]:
    """Repeat what the audit or this server's file says was done. Returns the restrictions that mattered."""
    known, database, repeated = actor.gallery.withdrawals, actor.gallery.database, []
    with database.reading():
        unaudited = known.file.ids() - known.audited_ids()
        missed = known.missed_restrictions()
        queries = (select(people.c.id).where(people.c.id.in_(some)) for some in batches(known.ids()))
        present = [person_id for query in queries for person_id in database.values(query)]
    if unaudited or missed or present:
        with actor.changing():
            _revoke_withdrawn(actor)
            repeated = repeat_restrictions(actor, known.audited_merges(), of_the_site=of_the_site)
            repeat_merges(actor, _successors(known))
    erase_all(actor, present, Action.ERASED)
    return repeated


def _revoke_withdrawn(actor: Actor) -> None:
    """The audit takes in what only the file had, for the other servers."""
    known = actor.gallery.withdrawals
    with actor.changing(looks=True) as connection:
        withdrawn = known.ids()
        actor.note_each(Action.WITHDRAWN, withdrawn - known.audited_ids())
        for merged, kept in known.file.merges().items() - known.audited_merges().items():
            actor.note(Action.MERGED, merged, kept)
        for table in (cameras, tokens, badges):
            valid = set(connection.scalars(select(table.c.id).where(table.c.revoked_at.is_(None))))
            connection.execute(update(table).where(table.c.id.in_(withdrawn & valid)), {"revoked_at": now()})
        deleted = set(map(first_version, withdrawn))
        for table in (doors, groups, looks):
            present = [one for one in connection.scalars(select(table.c.id)) if first_version(one) in deleted]
            if table is looks:
                delete_faces(actor.gallery, looks, looks.c.id.in_(present))
            else:
                actor.delete(table, table.c.id.in_(present))


def _successors(known: Withdrawals) -> dict[str, str]:
    """By the id of each record that a merge ended, the one that has its looks now, unless erased."""
    into, withdrawn = known.merges(), known.ids()
    found = {}
    for merged in into.keys() & withdrawn:
        chain = [merged]
        while chain[-1] in withdrawn and (kept := into.get(chain[-1])) and kept not in chain:
            chain.append(kept)
        if chain[-1] not in withdrawn:
            found[merged] = chain[-1]
    return found
