"""Stores and deletes looks. Whether a face may be stored is asked before, in `enrolment`."""

from collections.abc import Sequence
from dataclasses import replace

from transom_protocol.names import folded, quoted
from transom_server.operations.actor import Actor
from transom_server.operations.erasure import delete_faces
from transom_server.operations.invitations import remove_advance_consent
from transom_server.operations.learning import delete_learned_looks
from transom_server.operations.people import amend_person, insert_person, record_consents
from transom_server.storage.audit import Action
from transom_server.storage.consent import Consent
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.looks import NewLook, insert_look
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.revision import confine_change
from transom_server.storage.schema import looks, now, people


def add_first_look(
    actor: Actor, name: str, consent: Consent, look: NewLook, noting: Sequence[Action] = ()
) -> EnrolledPerson:
    """Of someone new, or of someone of this name with no face so far, whose badge-only pass then ends."""
    with actor.changing(looks=True) as connection:
        if (person := actor.gallery.people.find(name)) and not person.consent:
            amend_person(actor, person.id, badge_only=False)
            remove_advance_consent(actor, person.id)
            actor.update(people, person.id, {"enrolled_at": now()})
        else:
            person = insert_person(actor, name)
        record_consents(actor, person.id, [consent])
        insert_look(connection, person.id, look)
        if not consent.has_expired:
            confine_change(actor.gallery.database, person.id)
        for action in (Action.ENROLLED, *noting):
            actor.note(action, person.id)
        return actor.gallery.people.get(person.id)


def add_look(
    actor: Actor, person: EnrolledPerson, look: NewLook, noting: Sequence[Action] = ()
) -> EnrolledPerson:
    """Replaces a look of the same name."""
    with actor.changing(looks=True) as connection:
        if actor.gallery.people.get(person.id).looks != person.looks:
            raise Conflict(f"{person.name} was enrolled from elsewhere in the meantime: try again")
        replaced = [old.id for old in person.looks if folded(old.name) == folded(look.name)]
        actor.delete(looks, looks.c.id.in_(replaced))
        insert_look(connection, person.id, replace(look, replaces=next(iter(replaced), None)))
        confine_change(actor.gallery.database, person.id)
        for action in (Action.LOOK_ADDED, *noting):
            actor.note(action, person.id)
        return actor.gallery.people.get(person.id)


def delete_look(actor: Actor, person_id: str, look_id: str) -> EnrolledPerson:
    """With its crops and templates. No restore brings it back.

    The learned looks go with an enrolled one, since that may be what vouched for them.
    """
    with actor.erasing(looks=True):
        person = actor.gallery.people.get(person_id)
        if not (look := next((look for look in person.looks if look.id == look_id), None)):
            raise NotFound(f"{quoted(person.name)} has no such look")
        if not look.learned and sum(not each.learned for each in person.looks) == 1:
            raise Conflict(
                f"that is the only look of {quoted(person.name)}: add another first, or erase them"
            )
        delete_faces(actor.gallery, looks, looks.c.id == look_id)
        if not look.learned:
            delete_learned_looks(actor, person_id)
        confine_change(actor.gallery.database, person_id)
        actor.note(Action.LOOK_DELETED, look_id, person_id)
        actor.withdraw([look_id])
    return actor.gallery.people.get(person_id)
