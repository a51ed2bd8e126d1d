"""Enrolment in front of a paired camera: start, confirm a face, follow the prompts, finish."""

from typing import Self

from fastapi import APIRouter
from pydantic import BaseModel, Field, model_validator

from transom_server.api.authentication import ENROLLERS
from transom_server.api.context import Acting, ApiContext, Context, Id, Strict, Timestamp
from transom_server.api.people import PersonDetail
from transom_server.enrolment.likeness import Doubt, Match, Objection
from transom_server.enrolment.posing import Stage
from transom_server.enrolment.preview import Preview, preview
from transom_server.ingest.cameras import CameraStatus
from transom_server.operations.enrolment import Enrolment, EnrolmentRequest
from transom_server.operations.sessions import EnrolmentSession
from transom_server.storage.consent import Consent
from transom_server.storage.looks import DEFAULT_LOOK, LookSummary

UNUSED_FOR_A_LOOK = "Not used for a further look: only a renewal changes a consent."

router = APIRouter(prefix="/enrolments", tags=["enrolments"], dependencies=ENROLLERS)


class Enrolled(BaseModel):
    person: PersonDetail
    look: LookSummary
    same_face_as: list[str] = Field(description="The names of their confirmed twins.")

    @classmethod
    def of(cls, enrolment: Enrolment, context: ApiContext) -> Self:
        person = PersonDetail.of(enrolment.person, context.gallery)
        return cls(person=person, look=enrolment.look, same_face_as=list(enrolment.same_face_as))


class ObjectionDetail(BaseModel):
    kind: Doubt = Field(description="`vouch` overrides not_their_face, and `twin` overrides same_face.")
    detail: str
    person_id: str | None = Field(description="Whom else the face matches.")
    person: str | None

    @classmethod
    def of(cls, objection: Objection) -> Self:
        return cls(
            kind=objection.doubt, detail=str(objection), person_id=objection.other_id, person=objection.other
        )


class Overriding(Strict):
    vouch: bool = Field(default=False, description="Take a look that matches none of theirs. It is audited.")
    twin: bool = Field(default=False, description="Take a face that matches someone else. It is audited.")


class EnrolmentStart(Overriding):
    camera: str = Field(description="Its name.")
    name: str | None = Field(default=None, description="Of someone new.")
    person_id: Id | None = Field(default=None, description="In place of a name, to add a look.")
    look: str = DEFAULT_LOOK
    consent: str = Field(default="", description=f"How someone new gave it. {UNUSED_FOR_A_LOOK}")
    expires_at: Timestamp | None = Field(
        default=None, description=f"A year from now, unless given. {UNUSED_FOR_A_LOOK}"
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.name is None) == (self.person_id is None):
            raise ValueError("give either a name or a person_id")
        return self

    def request(self) -> EnrolmentRequest:
        consent = None if self.name is None else Consent.given(self.consent, self.expires_at)
        return EnrolmentRequest(self.look, self.name or "", consent, self.person_id, self.vouch, self.twin)


class Finishing(Overriding):
    person_id: Id | None = Field(default=None, description="Add the look and the consent to this person.")


class Confirmation(Strict):
    offer: int


class Offer(Preview):
    offer: int = Field(description="Confirms exactly this picture.")


class EnrolmentStatus(BaseModel):
    id: str
    stage: Stage
    prompt: str = Field(description="What should happen next, in words.")
    covered: dict[str, float] = Field(description="From 0 to 1, for each pose.")
    offers: list[Offer] = Field(description="While choosing: the faces in view.")
    posing: Preview | None = Field(description="While posing: the confirmed person's latest frame.")
    left_s: int = Field(description="Until it times out.")
    camera_trouble: str | None = Field(description="Why no face can come into view.")
    objection: ObjectionDetail | None = Field(description="What would refuse the frames kept so far.")
    match: Match | None = Field(description="For someone enrolled: how a door would judge those frames.")

    @classmethod
    def of(cls, session: EnrolmentSession, context: ApiContext) -> Self:
        guidance, objection = session.guidance(), session.objection
        is_dark = guidance.stage is Stage.CHOOSING and not guidance.offers
        trouble = _trouble(context.server.cameras.status(session.camera)) if is_dark else None
        return cls(
            id=session.id,
            stage=guidance.stage,
            prompt=trouble or guidance.prompt,
            covered=guidance.covered,
            offers=[Offer(offer=number, **dict(preview(seen))) for number, seen in guidance.offers.items()],
            posing=preview(guidance.posing) if guidance.posing else None,
            left_s=max(0, round(session.left_s)),
            camera_trouble=trouble,
            objection=ObjectionDetail.of(objection) if objection else None,
            match=session.match,
        )


@router.post("", status_code=201)
def start_enrolment(start: EnrolmentStart, context: Context) -> EnrolmentStatus:
    return EnrolmentStatus.of(context.sessions.open(start.camera, start.request()), context)


@router.get("/{enrolment_id}")
def get_enrolment(enrolment_id: Id, context: Context) -> EnrolmentStatus:
    """Ask a few times a second. An enrolment that no one asks about for a minute is abandoned."""
    return EnrolmentStatus.of(context.sessions.get(enrolment_id), context)


@router.post("/{enrolment_id}/confirm")
def confirm_face(enrolment_id: Id, confirmation: Confirmation, context: Context) -> EnrolmentStatus:
    session = context.sessions.get(enrolment_id)
    session.confirm(confirmation.offer)
    return EnrolmentStatus.of(session, context)


@router.post("/{enrolment_id}/finish", status_code=201)
def finish_enrolment(
    enrolment_id: Id, context: Context, actor: Acting, finishing: Finishing | None = None
) -> Enrolled:
    """Store the poses covered so far. Until this call nothing is stored. It is safe to repeat."""
    changes = finishing.model_dump(exclude_defaults=True) if finishing else {}
    enrolment = context.sessions.finish(actor, enrolment_id, **changes, merges="person_id" in changes)
    return Enrolled.of(enrolment, context)


@router.delete("/{enrolment_id}", status_code=204)
def abandon_enrolment(enrolment_id: Id, context: Context) -> None:
    context.sessions.abandon(enrolment_id)


def _trouble(camera: CameraStatus) -> str | None:
    if not camera.connected:
        return "The camera is offline: check its computer and its network"
    return "The camera sends no frames: check its cable" if camera.health and camera.health.trouble else None
