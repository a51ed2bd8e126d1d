"""Who may enrol at a door: a consent that is recorded ahead of a face, and an invitation that rests on it."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, update

from transom_protocol.errors import InputError
from transom_protocol.names import quoted
from transom_server.operations.actor import Actor
from transom_server.operations.erasure import delete_faces
from transom_server.operations.learning import withdraw_learning
from transom_server.storage.audit import Action
from transom_server.storage.consent import Consent
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.gallery import Gallery
from transom_server.storage.invitations import Invitation
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.restrictions import Restricted
from transom_server.storage.schema import invitations, invited_visits, now
from transom_server.storage.tokens import Role

TERM, LONGEST_TERM = timedelta(days=30), timedelta(days=366)
DAYS, MOST_DAYS = 3, 20
NOT_INVITED = {"ends_at": None, "days": DAYS, "needs_approval": False, "days_lost": 0, "setback": None}


@dataclass(frozen=True)
class InvitationTerms:
    ends_at: datetime | None = None
    """In 30 days, unless given."""
    days: int = DAYS
    """On how many different days one face must come with the badge."""
    needs_approval: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.days <= MOST_DAYS:
            raise InputError(f"an invitation asks for visits on 1 to {MOST_DAYS} days")
        if self.ends_at and not now() < self.ends_at <= now() + LONGEST_TERM:
            raise InputError("an invitation must end in the future, and within a year")


def record_consent(actor: Actor, person_id: str, consent: Consent) -> Invitation:
    """It takes the place of one recorded before, and becomes theirs when they are enrolled."""
    gallery, actor = actor.gallery, actor.cleared_as(Role.ENROLLER)
    row = consent.as_columns()
    with actor.changing() as connection:
        _require_no_face(gallery.people.get(person_id))
        if before := gallery.invitations.find(person_id):
            _end(actor, _of(person_id) & _lapsed())
            ends_at = before.ends_at and min(before.ends_at, consent.expires_at)
            connection.execute(update(invitations).where(_of(person_id)), row | {"ends_at": ends_at})
            if consent.expires_at < before.consent.expires_at:
                actor.restrict(Restricted.ADVANCE_CONSENT, [person_id])
        else:
            actor.insert(invitations, {"person_id": person_id, **row, **NOT_INVITED})
        actor.note(Action.CONSENT_RECORDED, person_id)
        return gallery.invitations.get(person_id)


def withdraw_advance_consent(actor: Actor, person_id: str) -> EnrolledPerson:
    """With their invitation and its faces."""
    actor = actor.cleared_as(Role.ENROLLER)
    with actor.erasing():
        actor.gallery.invitations.get(person_id)
        remove_advance_consent(actor, person_id)
        withdraw_learning(actor, person_id)
        actor.note(Action.CONSENT_WITHDRAWN, person_id)
    return actor.gallery.people.get(person_id)


def remove_advance_consent(actor: Actor, person_id: str) -> None:
    """If there is one. The caller audits why."""
    with actor.changing():
        delete_kept_faces(actor, person_id)
        if actor.delete(invitations, _of(person_id)):
            actor.restrict(Restricted.ADVANCE_CONSENT, [person_id])


def invite(actor: Actor, person_ids: Collection[str], terms: InvitationTerms) -> list[Invitation]:
    """All or none. Someone who is invited already gets these terms, and keeps their visits."""
    actor = actor.cleared_as(Role.ENROLLER)
    with actor.changing():
        recorded = [_invitable(actor.gallery, one) for one in dict.fromkeys(person_ids)]
        return [_invite(actor, one, terms) for one in recorded]


def invite_all(actor: Actor, terms: InvitationTerms) -> list[Invitation]:
    """Everyone with a consent, no face and no invitation, but for the suspended."""
    gallery, actor, invited = actor.gallery, actor.cleared_as(Role.ENROLLER), []

    def invite_one(person_id: str) -> None:
        with actor.changing(), suppress(Conflict, NotFound):
            if not (recorded := _invitable(gallery, person_id)).ends_at:
                invited.append(_invite(actor, recorded, terms))

    gallery.database.in_turns(invite_one, [one.person_id for one in gallery.invitations.all()])
    return invited


def end_invitation(actor: Actor, person_id: str) -> Invitation:
    """Its faces are deleted. Their consent stays on record."""
    actor = actor.cleared_as(Role.ENROLLER)
    with actor.erasing():
        invitation_of(actor, person_id)
        _end(actor, _of(person_id))
    return actor.gallery.invitations.get(person_id)


def end_lapsed_invitations(actor: Actor) -> None:
    if actor.gallery.database.has(_lapsed()):
        _end(actor, _lapsed())


def reject_faces(actor: Actor, person_id: str) -> Invitation:
    """They are deleted, and the invitation goes on."""
    actor = actor.cleared_as(Role.ENROLLER)
    with actor.erasing():
        invitation_of(actor, person_id)
        delete_kept_faces(actor, person_id)
        actor.note(Action.FACES_REJECTED, person_id)
    return actor.gallery.invitations.get(person_id)


def delete_kept_faces(actor: Actor, person_id: str | None) -> None:
    """Those that came with their badge. The caller audits why."""
    delete_faces(actor.gallery, invited_visits, invited_visits.c.person_id == person_id)


def invitation_of(actor: Actor, person_id: str) -> Invitation:
    """One that is open."""
    if not ((found := actor.gallery.invitations.find(person_id)) and found.ends_at):
        raise Conflict(f"{quoted(actor.gallery.people.get(person_id).name)} is not invited")
    return found


def _invitable(gallery: Gallery, person_id: str) -> Invitation:
    _require_no_face(person := gallery.people.get(person_id))
    if not (recorded := gallery.invitations.find(person_id)) or recorded.consent.has_expired:
        raise Conflict(f"no consent that holds is recorded for {quoted(person.name)}: record it first")
    if person.suspended:
        raise Conflict(f"{quoted(person.name)} is suspended: resume their access first")
    return recorded


def _invite(actor: Actor, before: Invitation, terms: InvitationTerms) -> Invitation:
    person_id, ends_at = before.person_id, min(terms.ends_at or now() + TERM, before.consent.expires_at)
    with actor.changing() as connection:
        _end(actor, _of(person_id) & _lapsed())
        connection.execute(update(invitations).where(_of(person_id)), vars(terms) | {"ends_at": ends_at})
        actor.note(Action.INVITED, person_id)
        actor.restrict(Restricted.INVITATION, [person_id] if before.ends_at else [])
    return actor.gallery.invitations.get(person_id)


def _end(actor: Actor, which: ColumnElement[bool]) -> None:
    with actor.changing() as connection:
        ending = update(invitations).where(which).values(NOT_INVITED).returning(invitations.c.person_id)
        ended = connection.scalars(ending).all()
        for person_id in ended:
            delete_kept_faces(actor, person_id)
        actor.note_each(Action.INVITATION_ENDED, ended)
        actor.restrict(Restricted.INVITATION, ended)


def _require_no_face(person: EnrolledPerson) -> None:
    if person.consent:
        raise Conflict(f"{quoted(person.name)} is enrolled already")


def _of(person_id: str) -> ColumnElement[bool]:
    return invitations.c.person_id == person_id


def _lapsed() -> ColumnElement[bool]:
    return invitations.c.ends_at <= now()
