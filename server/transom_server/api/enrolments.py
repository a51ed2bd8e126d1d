"""Enrolment in front of a paired camera: start, confirm a face, follow the prompts, finish."""

from typing import Self

from fastapi import APIRouter
from pydantic import BaseModel, Field, model_validator

from transom_server.api.access import ADMIN_ONLY
from transom_server.api.people import UNUSED_FOR_A_LOOK, Enrolled
from transom_server.api.site import Here, Id, Moment, Strict
from transom_server.live.desk import Appointment
from transom_server.live.glimpse import Glimpse, glimpse
from transom_server.live.posing import Stage
from transom_server.registrar import Applicant
from transom_server.storage.consent import Consent
from transom_server.storage.looks import DEFAULT_LOOK

router = APIRouter(prefix="/enrolments", tags=["enrolments"], dependencies=ADMIN_ONLY)


class Application(Strict):
    camera: str = Field(description="Its name.")
    name: str | None = Field(default=None, description="Of someone new.")
    person_id: Id | None = Field(default=None, description="In place of a name, to add a look.")
    look: str = DEFAULT_LOOK
    consent: str = Field(default="", description=f"How someone new gave it. {UNUSED_FOR_A_LOOK}")
    expires_at: Moment | None = Field(
        default=None, description=f"A year from now, unless given. {UNUSED_FOR_A_LOOK}"
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.name is None) == (self.person_id is None):
            raise ValueError("give either a name or a person_id")
        return self

    def applicant(self) -> Applicant:
        if self.name is None:
            return Applicant(self.look, person_id=self.person_id)
        return Applicant(self.look, self.name, Consent.given(self.consent, self.expires_at))


class Confirmation(Strict):
    offer: int


class Offer(Glimpse):
    offer: int = Field(description="Confirms exactly this picture.")


class Progress(BaseModel):
    id: str
    stage: Stage
    prompt: str = Field(description="What should happen next, in words.")
    covered: dict[str, float] = Field(description="From 0 to 1, for each pose.")
    offers: list[Offer] = Field(description="While choosing: the faces in view.")
    posing: Glimpse | None = Field(description="While posing: the confirmed person's latest frame.")
    left_s: int = Field(description="Until it times out.")

    @classmethod
    def of(cls, appointment: Appointment) -> Self:
        cue = appointment.cue()
        return cls(
            id=appointment.id,
            stage=cue.stage,
            prompt=cue.prompt,
            covered=cue.covered,
            offers=[Offer(offer=number, **dict(glimpse(seen))) for number, seen in cue.offers.items()],
            posing=glimpse(cue.posing) if cue.posing else None,
            left_s=max(0, round(appointment.left_s)),
        )


@router.post("", status_code=201)
def start_enrolment(application: Application, site: Here) -> Progress:
    return Progress.of(site.desk.open(application.camera, application.applicant()))


@router.get("/{enrolment_id}")
def get_enrolment(enrolment_id: Id, site: Here) -> Progress:
    """Ask a few times a second. An enrolment that no one asks about for a minute is abandoned."""
    return Progress.of(site.desk.get(enrolment_id))


@router.post("/{enrolment_id}/confirm")
def confirm_face(enrolment_id: Id, confirmation: Confirmation, site: Here) -> Progress:
    appointment = site.desk.get(enrolment_id)
    appointment.confirm(confirmation.offer)
    return Progress.of(appointment)


@router.post("/{enrolment_id}/finish", status_code=201)
def finish_enrolment(enrolment_id: Id, site: Here) -> Enrolled:
    """Store the poses covered so far. Until this call nothing is stored."""
    return Enrolled.of(site.desk.finish(enrolment_id), site.gallery)


@router.delete("/{enrolment_id}", status_code=204)
def abandon_enrolment(enrolment_id: Id, site: Here) -> None:
    site.desk.abandon(enrolment_id)
