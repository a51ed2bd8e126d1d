"""PINs. Only a salted slow hash is kept, and nothing reads it out but a door's policy."""

from dataclasses import replace

from transom_protocol.door.pin import hash_pin
from transom_server.operations.actor import Actor
from transom_server.storage.audit import Action
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.restrictions import Restricted
from transom_server.storage.schema import now, people
from transom_server.storage.tokens import Role


def set_pin(actor: Actor, person_id: str, pin: str) -> EnrolledPerson:
    """In place of any that they have."""
    return _store(actor.cleared_as(Role.ENROLLER), person_id, hash_pin(pin))


def clear_pin(actor: Actor, person_id: str) -> EnrolledPerson:
    return _store(actor.cleared_as(Role.ENROLLER), person_id, None)


def _store(actor: Actor, person_id: str, hashed: str | None) -> EnrolledPerson:
    with actor.changing():
        if (person := actor.gallery.people.get(person_id)).has_pin or hashed:
            actor.update(people, person_id, {"pin_hash": hashed, "wrong_pins": 0, "wrong_pins_at": now()})
            actor.note(Action.PIN_SET if hashed else Action.PIN_CLEARED, person_id)
            actor.restrict(Restricted.PIN, [person_id] * person.has_pin)
        return replace(person, has_pin=bool(hashed))
