"""People: list, rename, renew, suspend, merge, export and erase."""

from datetime import datetime
from typing import Annotated, Self

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field, SecretStr

from transom_protocol.door.policy import Days
from transom_server.api.authentication import ADMIN_ONLY, ENROLLERS
from transom_server.api.context import Acting, Context, Id, Strict, Timestamp
from transom_server.operations import backup, enrolment, erasure, learning, looks, people, pins, suspension
from transom_server.storage.consent import Consent
from transom_server.storage.gallery import Gallery
from transom_server.storage.looks import LookSummary
from transom_server.storage.people import EnrolledPerson

router = APIRouter(prefix="/people", tags=["people"])


class PersonDetail(BaseModel):
    id: str
    name: str
    enrolled_at: datetime
    consent: Consent | None = Field(description="Null for someone with no face.")
    earlier_consents: tuple[Consent, ...] = Field(description="Those that a renewal replaced, oldest first.")
    expires_soon: bool = Field(description="The consent ends within 30 days, or has ended.")
    suspended: bool = Field(description="No door opens for them: see `suspension` and `has_expired`.")
    suspension: str | None = Field(description="Why an admin or a roster has suspended them.")
    has_expired: bool = Field(description="The consent has. They are not recognised, and will be erased.")
    days: Days = Field(description="Their first and last day.")
    pass_days: Days = Field(description="Those of their badge-only pass.")
    looks: tuple[LookSummary, ...]
    unusable_looks: tuple[str, ...] = Field(
        description="The ids of those with no frame that can be used now."
    )
    external_id: str | None
    groups: tuple[str, ...] = Field(description="By name.")
    badge_only: bool = Field(description="Their badge is enough, with no face.")
    has_pin: bool
    needs_enrolling: bool = Field(description="They have neither a face nor a badge-only pass.")
    home_assistant: bool = Field(description="They have opted in to a sensor of their own.")
    learning: str | None = Field(description="How they agreed that visits may refresh a look, if they did.")

    @classmethod
    def of(cls, person: EnrolledPerson, gallery: Gallery) -> Self:
        stored = {name: getattr(person, name) for name in cls.model_fields.keys() - {"unusable_looks"}}
        unusable = tuple(look.id for look in person.looks if gallery.looks.is_unusable(look.id))
        return cls(**stored, unusable_looks=unusable)


class Erased(BaseModel):
    out_of_reach: str = Field(description="Where copies may remain.")
    journal_emptied: bool = Field(description="If not, a long read holds old pages until it ends.")


class Amendment(Strict):
    name: str | None = None
    external_id: str | None = Field(default=None, description="An empty one removes it.")
    badge_only: bool | None = None
    home_assistant: bool | None = None
    days: Days | None = Field(default=None, description="Replaces both ends, so `{}` removes them.")
    pass_days: Days | None = None


class Suspending(Strict):
    reason: str


class Consenting(Strict):
    consent: str = Field(description="How consent was given, such as the reference of a signed form.")
    expires_at: Timestamp | None = Field(default=None, description="A year from now, unless given.")

    def given(self) -> Consent:
        return Consent.given(self.consent, self.expires_at)


class Learning(Strict):
    consent: str = Field(description="How they agreed that visits may refresh a look.")


class NewPin(Strict):
    pin: SecretStr = Field(description="4 to 12 digits. It cannot be read back.")


class Merging(Strict):
    person_id: Id = Field(description="Their other record, which is erased.")


@router.get("")
def list_people(
    context: Context, id: Annotated[list[Id] | None, Query(max_length=100)] = None
) -> list[PersonDetail]:
    """Everyone, or those with these ids. To list thousands, `GET roster/people` is far quicker."""
    found = context.gallery.people.all(suspended_too=True, among=id)
    return [PersonDetail.of(person, context.gallery) for person in found]


@router.get("/{person_id}")
def get_person(person_id: Id, context: Context) -> PersonDetail:
    return PersonDetail.of(context.gallery.people.get(person_id), context.gallery)


@router.patch("/{person_id}")
def rename_person(person_id: Id, amendment: Amendment, actor: Acting) -> PersonDetail:
    """Also changes their external id, days, badge-only pass and opt-in. What is left out stays."""
    return PersonDetail.of(people.amend_person(actor, person_id, **dict(amendment)), actor.gallery)


@router.put("/{person_id}/suspension")
def suspend_person(person_id: Id, suspending: Suspending, actor: Acting) -> PersonDetail:
    """No door opens for them. They keep their rules and badges, and are still named in the log."""
    return PersonDetail.of(suspension.suspend(actor, person_id, suspending.reason), actor.gallery)


@router.delete("/{person_id}/suspension")
def resume_person(person_id: Id, actor: Acting) -> PersonDetail:
    return PersonDetail.of(suspension.resume(actor, person_id), actor.gallery)


@router.put("/{person_id}/pin", dependencies=ENROLLERS)
def set_pin(person_id: Id, new: NewPin, actor: Acting) -> PersonDetail:
    return PersonDetail.of(pins.set_pin(actor, person_id, new.pin.get_secret_value()), actor.gallery)


@router.delete("/{person_id}/pin", dependencies=ENROLLERS)
def clear_pin(person_id: Id, actor: Acting) -> PersonDetail:
    return PersonDetail.of(pins.clear_pin(actor, person_id), actor.gallery)


@router.delete("/{person_id}/access")
def remove_all_access(person_id: Id, actor: Acting) -> PersonDetail:
    """Takes away their rules, groups, badges, PIN and pass, and suspends them."""
    return PersonDetail.of(suspension.remove_all_access(actor, person_id), actor.gallery)


@router.delete("/{person_id}/looks/{look_id}")
def delete_look(person_id: Id, look_id: Id, actor: Acting) -> PersonDetail:
    """Any but their only one."""
    return PersonDetail.of(looks.delete_look(actor, person_id, look_id), actor.gallery)


@router.post("/{person_id}/merge")
def merge_person(person_id: Id, merging: Merging, actor: Acting) -> PersonDetail:
    """Take in another record of the same face, with its looks, visits, badges, groups and rules."""
    return PersonDetail.of(enrolment.merge_people(actor, person_id, merging.person_id), actor.gallery)


@router.put("/{person_id}/consent", dependencies=ENROLLERS)
def renew_consent(person_id: Id, consenting: Consenting, actor: Acting) -> PersonDetail:
    return PersonDetail.of(people.renew_consent(actor, person_id, consenting.given()), actor.gallery)


@router.put("/{person_id}/learning", dependencies=ENROLLERS)
def allow_learning(person_id: Id, agreed: Learning, actor: Acting) -> PersonDetail:
    return PersonDetail.of(learning.allow_learning(actor, person_id, agreed.consent), actor.gallery)


@router.delete("/{person_id}/learning", dependencies=ENROLLERS)
def end_learning(person_id: Id, actor: Acting) -> PersonDetail:
    """What was learned is deleted."""
    return PersonDetail.of(learning.end_learning(actor, person_id), actor.gallery)


@router.get(
    "/{person_id}/export",
    dependencies=ADMIN_ONLY,
    response_class=Response,
    responses={200: {"content": {"application/zip": {}}}},
)
def export(person_id: Id, actor: Acting) -> Response:
    """All that is stored about the person. Needs an admin token."""
    packed = backup.export_person(actor, person_id)
    headers = {"Content-Disposition": f'attachment; filename="{person_id}.zip"'}
    return Response(packed, media_type="application/zip", headers=headers)


@router.delete("/{person_id}")
def erase_person(person_id: Id, actor: Acting) -> Erased:
    erased = erasure.erase_person(actor, person_id)
    return Erased(out_of_reach=actor.gallery.out_of_reach, journal_emptied=erased.journal_emptied)
