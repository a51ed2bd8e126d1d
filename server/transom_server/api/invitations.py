"""Enrolling at the door: consent ahead of a face, invitations, and approval."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field

from transom_server.api.authentication import ENROLLERS
from transom_server.api.context import Acting, Context, Id, Strict, Timestamp
from transom_server.api.people import Consenting, PersonDetail
from transom_server.enrolment.preview import portrait
from transom_server.operations import door_enrolment, invitations
from transom_server.operations.invitations import DAYS, InvitationTerms
from transom_server.storage.invitations import Invitation

router = APIRouter(prefix="/invitations", tags=["enrolments"], dependencies=ENROLLERS)


class Inviting(Strict):
    person_ids: list[Id] | None = Field(description="Null for all with a consent, no face and no invitation.")
    ends_at: Timestamp | None = Field(default=None, description="In 30 days, unless given.")
    days: int = Field(default=DAYS, description="On how many different days one face must come.")
    needs_approval: bool = False


class Approving(Strict):
    visit_id: Id | None = Field(default=None, description="It is refused if this visit is no longer kept.")


class KeptFace(BaseModel):
    visit_id: str
    seen_at: datetime
    camera: str
    portrait: str = Field(description="The shaded depth of the face, as a data URL.")


@router.get("")
def list_invitations(context: Context) -> list[Invitation]:
    """Everyone with no face whose consent is recorded, invited or not."""
    return context.gallery.invitations.all()


@router.post("", status_code=201)
def invite(inviting: Inviting, actor: Acting) -> list[Invitation]:
    terms = InvitationTerms(inviting.ends_at, inviting.days, inviting.needs_approval)
    if inviting.person_ids is None:
        return invitations.invite_all(actor, terms)
    return invitations.invite(actor, inviting.person_ids, terms)


@router.delete("/{person_id}")
def end_invitation(person_id: Id, actor: Acting) -> Invitation:
    """Its faces are deleted, and the consent stays."""
    return invitations.end_invitation(actor, person_id)


@router.put("/{person_id}/consent")
def record_consent(person_id: Id, consenting: Consenting, actor: Acting) -> Invitation:
    return invitations.record_consent(actor, person_id, consenting.given())


@router.delete("/{person_id}/consent", status_code=204)
def withdraw_advance_consent(person_id: Id, actor: Acting) -> None:
    """With any invitation and its faces."""
    invitations.withdraw_advance_consent(actor, person_id)


@router.get("/{person_id}/faces")
def list_kept_faces(person_id: Id, context: Context) -> list[KeptFace]:
    """One of each visit."""
    kept = context.gallery.invitations
    return [
        KeptFace(visit_id=visit.id, seen_at=visit.seen_at, camera=visit.camera, portrait=portrait(best))
        for visit in kept.get(person_id).visits
        for best in kept.crops(visit.id)[:1]
    ]


@router.delete("/{person_id}/faces")
def reject_faces(person_id: Id, actor: Acting) -> Invitation:
    """The invitation goes on."""
    return invitations.reject_faces(actor, person_id)


@router.post("/{person_id}/approval")
def approve_enrolment(
    person_id: Id, context: Context, actor: Acting, approving: Approving | None = None
) -> PersonDetail:
    visit_id = approving.visit_id if approving else None
    person = door_enrolment.approve(actor, person_id, context.server.recogniser(), visit_id)
    return PersonDetail.of(person, context.gallery)
