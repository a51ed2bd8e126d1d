"""Enrolment from uploaded frames."""

import shutil
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import Field

from transom_protocol.errors import InputError
from transom_server.api.authentication import ENROLLERS
from transom_server.api.context import Acting, ApiContext, Context, Id, Timestamp
from transom_server.api.enrolments import UNUSED_FOR_A_LOOK, Enrolled, Overriding
from transom_server.api.people import Consenting
from transom_server.operations.actor import Actor
from transom_server.operations.enrolment import EnrolmentRequest, enrol
from transom_server.storage.looks import DEFAULT_LOOK
from transom_server.storage.scratch import scratch_in

MAX_UPLOAD_BYTES = 256 * 2**20
MULTIPART = "multipart/form-data"

router = APIRouter(prefix="/people", tags=["people"], dependencies=ENROLLERS)


class Upload(Overriding):
    look: str = DEFAULT_LOOK
    files: list[UploadFile] = Field(description="A recording, or frames with their camera.json.")


class LookUpload(Upload):
    consent: str | None = Field(default=None, description=UNUSED_FOR_A_LOOK)
    expires_at: Timestamp | None = Field(default=None, description=UNUSED_FOR_A_LOOK)


class PersonUpload(Upload, Consenting):
    name: str


@router.post("", status_code=201, max_body_size=MAX_UPLOAD_BYTES)
def add_person(
    upload: Annotated[PersonUpload, Form(media_type=MULTIPART)], context: Context, actor: Acting
) -> Enrolled:
    return _enrol(context, actor, EnrolmentRequest(upload.look, upload.name, upload.given()), upload)


@router.post("/{person_id}/looks", status_code=201, max_body_size=MAX_UPLOAD_BYTES)
def add_look(
    person_id: Id, upload: Annotated[LookUpload, Form(media_type=MULTIPART)], context: Context, actor: Acting
) -> Enrolled:
    """Frames for a look that exists are added to it. The consent stays as it is."""
    return _enrol(context, actor, EnrolmentRequest(upload.look, person_id=person_id), upload)


def _enrol(context: ApiContext, actor: Actor, request: EnrolmentRequest, upload: Upload) -> Enrolled:
    request = replace(request, vouch=upload.vouch, twin=upload.twin)
    request.check(context.gallery)
    with scratch_in(context.gallery.folder) as folder:
        for file in upload.files:
            _save(file, folder)
        try:
            faces = context.read_faces(folder)
        except InputError as error:
            raise InputError(str(error).replace(str(folder), "upload")) from error
    return Enrolled.of(enrol(actor, request, faces, context.server.recogniser), context)


def _save(file: UploadFile, folder: Path) -> None:
    name = PureWindowsPath(file.filename or "").name  # Drops folders, with either kind of slash.
    if name in ("", "..") or not name.isprintable():
        raise InputError(f"{file.filename!r} is not a file's name, which tells its format")
    try:
        with (folder / name).open("xb") as target:
            shutil.copyfileobj(file.file, target)
    except OSError as error:
        raise InputError(f"upload/{name}: {error.strerror}") from error
