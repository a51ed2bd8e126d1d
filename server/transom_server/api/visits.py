"""Visits: the log in pages or as CSV, one visit's evidence, and new ones as they happen."""

from collections.abc import AsyncIterable, Iterator
from datetime import UTC, datetime, time, tzinfo
from itertools import chain, islice
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query
from fastapi.responses import Response, StreamingResponse
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel, Field

from transom_server.api.authentication import ADMIN_ONLY
from transom_server.api.context import Acting, Context, Id, Paging, Strict, Timestamp
from transom_server.api.streams import Stream
from transom_server.events.event import VisitEvent
from transom_server.operations.visits import mark_visit
from transom_server.recognition.evidence.decision import Outcome, Step
from transom_server.storage.calendar import zone_named
from transom_server.storage.errors import NotFound
from transom_server.storage.gallery import Gallery
from transom_server.storage.visit_days import PersonDay, visit_days
from transom_server.storage.visit_sheet import day_sheet_lines, sheet_lines
from transom_server.storage.visits import READ_BATCH, StoredVisit, VisitFilter

CSV: dict[str, Any] = {
    "dependencies": ADMIN_ONLY,
    "response_class": StreamingResponse,
    "responses": {200: {"content": {"text/csv": {}}}},
}

router = APIRouter(prefix="/visits", tags=["visits"])


class Filter(Strict):
    door_id: Id | None = None
    camera: str | None = Field(default=None, description="Its name.")
    person_id: Id | None = Field(default=None, description="Who was recognised, or whose badge it was.")
    outcome: Outcome | None = None
    since: Timestamp | None = None
    until: Timestamp | None = None
    allowed: bool | None = None
    misnamed: bool | None = Field(default=None, description="Marked as wrongly named.")

    def within(self, gallery: Gallery) -> VisitFilter:
        camera = gallery.cameras.named(self.camera).first_name if self.camera else None
        return VisitFilter(camera, **self.model_dump(include=Filter.model_fields.keys() - {"camera"}))


class ZonedFilter(Filter):
    zone: str | None = Field(default=None, description="A time zone, such as Europe/Berlin.")

    def named_zone(self) -> ZoneInfo | None:
        return zone_named(self.zone) if self.zone else None

    def zone_of_days(self, gallery: Gallery) -> tzinfo:
        return self.named_zone() or gallery.calendar.time_zone() or UTC


class DayPaging(ZonedFilter):
    limit: int = Field(default=100, ge=1, le=1000, description="Whole days, until there are this many rows.")


class VisitPaging(Filter, Paging):
    # Restored visits are numbered below the oldest, and so below zero.
    before: int | None = Field(None, gt=-(2**63), lt=2**63, description="The `next` of the page before.")


class LoggedVisit(VisitEvent):
    misnamed: bool = Field(description="An admin has marked it as wrongly named.")

    @classmethod
    def of(cls, visit: StoredVisit) -> Self:
        return cls.model_validate(dict(visit.event) | vars(visit))


class Page(BaseModel):
    visits: list[LoggedVisit] = Field(description="Newest first.")
    next: int | None = Field(description="Null on the last page.")


class DayPage(BaseModel):
    days: list[PersonDay] = Field(description="The newest day first, each in order of name.")
    next: datetime | None = Field(description="The `until` of the next page. Null on the last.")


class VisitDetail(LoggedVisit):
    faces: int = Field(description="How many frames passed the gate.")
    threshold: float | None = Field(description="The evidence that a name needed.")
    trail: tuple[Step, ...] = Field(description="The evidence for the best match after each frame.")


@router.get("")
def list_visits(paging: Annotated[VisitPaging, Query()], context: Context) -> Page:
    only = paging.within(context.gallery)
    found = context.gallery.visits.page(only, before=paging.before, limit=paging.limit + 1)
    page, before = paging.page(found, lambda last: last.number)
    return Page(visits=list(map(LoggedVisit.of, page)), next=before)


@router.get("/export", **CSV)
def export_visits(only: Annotated[ZonedFilter, Query()], context: Context) -> StreamingResponse:
    """With a `zone`, the times are that zone's, as a spreadsheet reads dates. Needs an admin token."""
    visits = context.gallery.visits.every(only.within(context.gallery))
    return _sheet("visits.csv", sheet_lines(visits, only.named_zone()))


@router.get("/days")
def list_days(paging: Annotated[DayPaging, Query()], context: Context) -> DayPage:
    """Each person's first and last visit of each day, in `zone`, or else the site's, or else UTC."""
    zone, rows = paging.zone_of_days(context.gallery), list[PersonDay]()
    for day in visit_days(context.gallery.visits, paging.within(context.gallery), zone):
        if len(rows) >= paging.limit:
            return DayPage(days=rows, next=datetime.combine(rows[-1].day, time.min, zone))
        rows += day
    return DayPage(days=rows, next=None)


@router.get("/days/export", **CSV)
def export_days(only: Annotated[ZonedFilter, Query()], context: Context) -> StreamingResponse:
    """Needs an admin token."""
    zone = only.zone_of_days(context.gallery)
    days = visit_days(context.gallery.visits, only.within(context.gallery), zone)
    return _sheet("days.csv", day_sheet_lines(chain.from_iterable(days), zone))


@router.get("/live", response_class=EventSourceResponse)
async def watch_visits(context: Context, stream: Stream) -> AsyncIterable[VisitEvent]:
    """Each outcome at this server from now on. A reader that falls behind is cut off, not told old news."""
    async for event in stream.all_of(context.server.events):
        yield context.server.freshness.checked(event)


@router.get("/{visit_id}")
def get_visit(visit_id: Id, context: Context) -> VisitDetail:
    return VisitDetail.of(context.gallery.visits.get(visit_id))


@router.put("/{visit_id}/misnamed")
def mark_misnamed(visit_id: Id, actor: Acting) -> VisitDetail:
    """Mark a recognised visit as wrongly named. Its event stays as it was sent."""
    return VisitDetail.of(mark_visit(actor, visit_id, misnamed=True))


@router.delete("/{visit_id}/misnamed")
def unmark_misnamed(visit_id: Id, actor: Acting) -> VisitDetail:
    return VisitDetail.of(mark_visit(actor, visit_id, misnamed=False))


@router.get(
    "/{visit_id}/picture",
    dependencies=ADMIN_ONLY,
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
async def get_alert_picture(visit_id: Id, context: Context) -> Response:
    """For a minute after an alert, at a door that asks for pictures. Needs an admin token."""
    if not (jpeg := context.server.outputs.pictures.get(visit_id)):
        raise NotFound(f"this server holds no picture of the visit {visit_id!r}")
    return Response(jpeg, media_type="image/jpeg")


def _sheet(filename: str, lines: Iterator[str]) -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return StreamingResponse(_in_blocks(lines), media_type="text/csv", headers=headers)


def _in_blocks(lines: Iterator[str]) -> Iterator[str]:
    """Each piece of a response costs a change of thread."""
    while block := "".join(islice(lines, READ_BATCH)):
        yield block
