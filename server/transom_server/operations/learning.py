"""Whether a person's looks may keep up with their face. That needs a consent of its own."""

from sqlalchemy import select, update

from transom_server.operations.actor import Actor
from transom_server.operations.erasure import delete_faces
from transom_server.storage.audit import Action
from transom_server.storage.consent import Consent
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.restrictions import Restricted
from transom_server.storage.schema import looks, people
from transom_server.storage.tokens import Role


def allow_learning(actor: Actor, person_id: str, consent: str) -> EnrolledPerson:
    """`consent` says how they agreed."""
    actor = actor.cleared_as(Role.ENROLLER)
    with actor.changing():
        actor.gallery.people.require([person_id])
        actor.update(people, person_id, {"learning": Consent.given(consent).text})
        actor.note(Action.LEARNING_ALLOWED, person_id)
        return actor.gallery.people.get(person_id)


def end_learning(actor: Actor, person_id: str) -> EnrolledPerson:
    actor = actor.cleared_as(Role.ENROLLER)
    with actor.erasing(looks=True):
        withdraw_learning(actor, person_id)
    return actor.gallery.people.get(person_id)


def withdraw_learning(actor: Actor, person_id: str) -> None:
    """With all that was learned, if they had allowed it. Part of a change to `looks`."""
    with actor.changing() as connection:
        allowed = update(people).where(people.c.id == person_id, people.c.learning.is_not(None))
        if connection.execute(allowed, {"learning": None}).rowcount:
            actor.note(Action.LEARNING_ENDED, person_id)
            actor.restrict(Restricted.LEARNING, [person_id])
            delete_learned_looks(actor, person_id)


def delete_learned_looks(actor: Actor, person_id: str) -> None:
    """No restore brings them back. Part of a change to `looks`."""
    with actor.changing() as connection:
        learned = looks.c.person_id == person_id, looks.c.focal_px.is_not(None)
        if look_ids := connection.scalars(select(looks.c.id).where(*learned)).all():
            delete_faces(actor.gallery, looks, *learned)
            actor.note_each(Action.LOOK_DELETED, look_ids, person_id)
            actor.withdraw(look_ids)
