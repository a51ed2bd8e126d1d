"""Enrolling at the door, by name: `site.invitations`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from transom.consent import Expiry, consent_from, expiry_from
from transom_server.operations import invitations
from transom_server.operations.actor import Actor
from transom_server.operations.invitations import DAYS, InvitationTerms
from transom_server.storage.invitations import Invitation
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.tokens import Role

if TYPE_CHECKING:
    from transom_server.recognition.evidence.recogniser import Recogniser


@dataclass(frozen=True)
class SiteInvitations:
    _actor: Actor
    _recogniser: Callable[[], "Recogniser"]

    def all(self) -> list[Invitation]:
        """Everyone with no face whose consent is recorded, invited or not, in order of name."""
        self._actor.require(Role.ENROLLER)
        return self._actor.gallery.invitations.all()

    def record_consent(self, name: str, *, consent: str, expires: Expiry = None) -> Invitation:
        """Of someone on the roster who has no face yet."""
        given = consent_from(consent, expires)
        return invitations.record_consent(self._actor, self._id_of(name), given)

    def withdraw_consent(self, name: str) -> EnrolledPerson:
        """With any invitation and its faces."""
        return invitations.withdraw_advance_consent(self._actor, self._id_of(name))

    def invite(
        self, *names: str, until: Expiry = None, days: int = DAYS, approval: bool = False
    ) -> list[Invitation]:
        """Each is enrolled once one face has come with their badge on so many `days`."""
        terms = InvitationTerms(expiry_from(until), days, approval)
        return invitations.invite(self._actor, [*map(self._id_of, names)], terms)

    def invite_all(
        self, *, until: Expiry = None, days: int = DAYS, approval: bool = False
    ) -> list[Invitation]:
        """Everyone with a consent, no face and no invitation, but for the suspended."""
        return invitations.invite_all(self._actor, InvitationTerms(expiry_from(until), days, approval))

    def approve(self, name: str) -> EnrolledPerson:
        from transom_server.operations.door_enrolment import approve  # Recognition is slow to import.

        return approve(self._actor, self._id_of(name), self._recogniser())

    def reject(self, name: str) -> Invitation:
        """Delete the faces kept so far. The invitation goes on."""
        return invitations.reject_faces(self._actor, self._id_of(name))

    def end(self, name: str) -> Invitation:
        """Its faces are deleted, and the consent stays."""
        return invitations.end_invitation(self._actor, self._id_of(name))

    def _id_of(self, name: str) -> str:
        return self._actor.gallery.people.id_of(name)
