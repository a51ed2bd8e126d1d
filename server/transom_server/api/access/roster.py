"""The roster in brief, and adding people with no face yet: one at a time, or from a sheet."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from transom_protocol.door.policy import Days
from transom_server.api.authentication import ENROLLERS
from transom_server.api.context import Acting, Context, Strict
from transom_server.api.people import PersonDetail
from transom_server.operations import people, roster
from transom_server.operations.roster_mapping import kept_mapping, mapping_from, pairs
from transom_server.sheets.roster_columns import Column, DateOrder, Role, RosterMapping, read_layout
from transom_server.sheets.table import MAX_BYTES
from transom_server.storage.people import PersonSummary

LABEL = "the sheet"
KINDS = "text/csv", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
SHEET_BODY = {
    "requestBody": {"required": True, "content": {kind: {"schema": {"type": "string"}} for kind in KINDS}}
}

router = APIRouter(prefix="/roster", tags=["access"])


class RosterEntry(Strict):
    name: str
    external_id: str | None = None
    badge_only: bool = False
    days: Days | None = None
    pass_days: Days | None = None


class Answers(Strict):
    column: list[str] = Field(default=[], description=f"`HEADING=ROLE`. The roles: {', '.join(Role)}.")
    word: list[str] = Field(default=[], description="`WORD=active` or `WORD=inactive`, for a status.")
    dates: DateOrder | None = Field(default=None, description="How to read a day such as 03/04/2030.")

    def mapping(self) -> RosterMapping:
        return mapping_from(pairs(self.column), pairs(self.word), self.dates)


class ImportOptions(Answers):
    rename: list[str] = Field(default=[], description="A `renamed_from` that is confirmed.")
    dry_run: bool = False


class SheetLayout(BaseModel):
    columns: list[Column] = Field(description="One with a `question` stops the import until it is mapped.")
    unknown_words: list[str] = Field(description="Statuses that stop the import until they are mapped.")
    question: str | None = Field(description="The first thing about the columns that stops the import.")
    dates: DateOrder | None
    roles: list[Role] = Field(default=list(Role), description="What a column can be mapped to.")


@router.post("", max_body_size=MAX_BYTES, openapi_extra=SHEET_BODY)
async def import_roster(
    request: Request, options: Annotated[ImportOptions, Query()], actor: Acting
) -> roster.RosterReport:
    """The body is the CSV or .xlsx file. A dry run says what would change; an import keeps the mapping."""
    given = actor, await request.body(), LABEL, options.mapping()
    return await run_in_threadpool(
        roster.import_roster, *given, renames=options.rename, dry_run=options.dry_run
    )


@router.post("/columns", max_body_size=MAX_BYTES, openapi_extra=SHEET_BODY)
async def read_columns(request: Request, answers: Annotated[Answers, Query()], actor: Acting) -> SheetLayout:
    """What each column of the sheet in the body is taken for, and what has to be mapped. Nothing changes."""
    mapping = await run_in_threadpool(kept_mapping, actor.gallery) | answers.mapping()
    _, layout = await run_in_threadpool(read_layout, await request.body(), LABEL, mapping)
    return SheetLayout(**vars(layout), dates=mapping.dates)


@router.get("/people", response_model_exclude_defaults=True)
def summarise_people(context: Context) -> list[PersonSummary]:
    """Everyone, in order of name. A field is left out where it is false or empty."""
    return context.gallery.people.summaries()


@router.post("/people", status_code=201, dependencies=ENROLLERS)
def add_without_face(entry: RosterEntry, actor: Acting) -> PersonDetail:
    return PersonDetail.of(people.add_person(actor, **dict(entry)), actor.gallery)
