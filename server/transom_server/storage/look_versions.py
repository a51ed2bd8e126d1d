"""Ties a look to the one that it replaces."""

from collections.abc import Sequence
from dataclasses import replace

from transom_server.storage.audit import Action
from transom_server.storage.looks import NewLook
from transom_server.storage.names import folded
from transom_server.storage.people import EnrolledPerson, People


class PeopleWithLookVersions(People):
    def add_look(
        self, person: EnrolledPerson, look: NewLook, noting: Sequence[Action] = ()
    ) -> EnrolledPerson:
        before = next((old.id for old in person.looks if folded(old.name) == folded(look.name)), None)
        return super().add_look(person, replace(look, replaces=before), noting)
