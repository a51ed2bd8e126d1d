"""People: list, enrol from uploaded frames, rename, renew, merge, export and erase."""

import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Annotated, Self

from fastapi import APIRouter, Form, Response, UploadFile
from pydantic import BaseModel, Field

from transom_protocol.errors import InputError
from transom_server.api.authentication import ADMIN_ONLY
from transom_server.api.context import ApiContext, Context, Id, Strict, Timestamp
from transom_server.enrolment.enrol import Enrolment, EnrolmentRequest, merge
from transom_server.enrolment.likeness import Doubt, Objection
from transom_server.storage import people
from transom_server.storage.consent import Consent
from transom_server.storage.export import export_person
from transom_server.storage.looks import DEFAULT_LOOK, LookSummary
from transom_server.storage.scratch import scratch_in

MAX_UPLOAD_BYTES = 256 * 2**20
MULTIPART = "multipart/form-data"
UNUSED_FOR_A_LOOK = "Not used for a further look: only a renewal changes a consent."

router = APIRouter(prefix="/people", tags=["people"])


class PersonDetail(BaseModel):
    id: str
    name: str
    enrolled_at: datetime
    consent: Consent | None = Field(description="Null for someone with no face.")
    earlier_consents: tuple[Consent, ...] = Field(description="Those that a renewal replaced, oldest first.")
    expires_soon: bool = Field(description="The consent ends within 30 days, or has ended.")
    suspended: bool = Field(description="The consent has ended. They are not recognised, and will be erased.")
    looks: tuple[LookSummary, ...]
    external_id: str | None
    groups: tuple[str, ...] = Field(description="By name.")
    badge_only: bool = Field(description="Their badge is enough, with no face.")
    needs_enrolling: bool = Field(description="They have neither a face nor a badge-only pass.")
    home_assistant: bool = Field(description="They have opted in to a sensor of their own.")

    @classmethod
    def of(cls, person: people.EnrolledPerson) -> Self:
        return cls.model_validate(person, from_attributes=True)


class Enrolled(BaseModel):
    person: PersonDetail
    look: LookSummary
    same_face_as: list[str] = Field(description="The names of their confirmed twins.")

    @classmethod
    def of(cls, enrolment: Enrolment) -> Self:
        return cls.model_validate(enrolment, from_attributes=True)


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


class Erased(BaseModel):
    out_of_reach: str = Field(description="Where copies may remain.")
    journal_emptied: bool = Field(description="If not, a long read holds old pages until it ends.")


class Renaming(Strict):
    name: str


class Amendment(Strict):
    name: str | None = None
    external_id: str | None = Field(default=None, description="An empty one removes it.")
    badge_only: bool | None = None
    home_assistant: bool | None = None


class Consenting(Strict):
    consent: str = Field(description="How consent was given, such as the reference of a signed form.")
    expires_at: Timestamp | None = Field(default=None, description="A year from now, unless given.")

    def given(self) -> Consent:
        return Consent.given(self.consent, self.expires_at)


class Merging(Strict):
    person_id: Id = Field(description="Their other record, which is erased.")


class Overriding(Strict):
    vouch: bool = Field(default=False, description="Take a look that matches none of theirs. It is audited.")
    twin: bool = Field(default=False, description="Take a face that matches someone else. It is audited.")


class Upload(Overriding):
    look: str = DEFAULT_LOOK
    files: list[UploadFile] = Field(description="A recording, or frames with their camera.json.")


class LookUpload(Upload):
    consent: str | None = Field(default=None, description=UNUSED_FOR_A_LOOK)
    expires_at: Timestamp | None = Field(default=None, description=UNUSED_FOR_A_LOOK)


class PersonUpload(Upload, Consenting):
    name: str


@router.get("")
def list_people(context: Context) -> list[PersonDetail]:
    return [PersonDetail.of(person) for person in context.gallery.people.all(suspended_too=True)]


@router.post("", status_code=201, max_body_size=MAX_UPLOAD_BYTES)
def add_person(upload: Annotated[PersonUpload, Form(media_type=MULTIPART)], context: Context) -> Enrolled:
    return _enrol(context, EnrolmentRequest(upload.look, upload.name, upload.given()), upload)


@router.get("/{person_id}")
def get_person(person_id: Id, context: Context) -> PersonDetail:
    return PersonDetail.of(context.gallery.people.get(person_id))


@router.patch("/{person_id}")
def rename_person(person_id: Id, amendment: Amendment, context: Context) -> PersonDetail:
    """Also changes their external id, badge-only pass and opt-in. What is left out stays."""
    return PersonDetail.of(context.gallery.people.amend(person_id, **dict(amendment)))


@router.post("/{person_id}/looks", status_code=201, max_body_size=MAX_UPLOAD_BYTES)
def add_look(
    person_id: Id, upload: Annotated[LookUpload, Form(media_type=MULTIPART)], context: Context
) -> Enrolled:
    """Frames for a look that exists are added to it. The consent stays as it is."""
    return _enrol(context, EnrolmentRequest(upload.look, person_id=person_id), upload)


@router.delete("/{person_id}/looks/{look_id}")
def delete_look(person_id: Id, look_id: Id, context: Context) -> PersonDetail:
    """Any but their only one."""
    return PersonDetail.of(context.gallery.people.delete_look(person_id, look_id))


@router.post("/{person_id}/merge")
def merge_person(person_id: Id, merging: Merging, context: Context) -> PersonDetail:
    """Take in another record of the same face, with its looks, visits, badges, groups and rules."""
    return PersonDetail.of(merge(context.gallery, person_id, merging.person_id))


@router.put("/{person_id}/consent")
def renew_consent(person_id: Id, consenting: Consenting, context: Context) -> PersonDetail:
    return PersonDetail.of(context.gallery.people.renew(person_id, consenting.given()))


@router.get(
    "/{person_id}/export",
    dependencies=ADMIN_ONLY,
    response_class=Response,
    responses={200: {"content": {"application/zip": {}}}},
)
def export(person_id: Id, context: Context) -> Response:
    """All that is stored about the person. Needs an admin token."""
    packed = export_person(context.gallery, person_id)
    headers = {"Content-Disposition": f'attachment; filename="{person_id}.zip"'}
    return Response(packed, media_type="application/zip", headers=headers)


@router.delete("/{person_id}")
def erase_person(person_id: Id, context: Context) -> Erased:
    erasure = context.gallery.people.erase(person_id)
    return Erased(out_of_reach=context.gallery.out_of_reach, journal_emptied=erasure.journal_emptied)


def _enrol(context: ApiContext, request: EnrolmentRequest, upload: Upload) -> Enrolled:
    request = replace(request, vouch=upload.vouch, twin=upload.twin)
    request.check(context.gallery)
    with scratch_in(context.gallery.folder) as folder:
        for file in upload.files:
            _save(file, folder)
        try:
            faces = context.read_faces(folder)
        except InputError as error:
            raise InputError(str(error).replace(str(folder), "upload")) from error
    return Enrolled.of(request.enrol(context.gallery, faces))


def _save(file: UploadFile, folder: Path) -> None:
    name = PureWindowsPath(file.filename or "").name  # Drops folders, with either kind of slash.
    if name in ("", "..") or not name.isprintable():
        raise InputError(f"{file.filename!r} is not a file's name, which tells its format")
    try:
        with (folder / name).open("xb") as target:
            shutil.copyfileobj(file.file, target)
    except OSError as error:
        raise InputError(f"upload/{name}: {error.strerror}") from error
