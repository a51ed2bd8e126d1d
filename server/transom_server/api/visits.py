"""Visits: the log in pages or as CSV, one visit's evidence, and new ones as they happen."""

import time
from collections import deque
from collections.abc import AsyncIterable, Iterator
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel, Field

from transom_server.api.authentication import ADMIN_ONLY, Stream
from transom_server.api.context import Context, Id, Strict, Timestamp
from transom_server.events.event import VisitEvent
from transom_server.evidence.decision import Outcome, Step
from transom_server.storage.gallery import Gallery
from transom_server.storage.visit_sheet import sheet_lines
from transom_server.storage.visits import READ_BATCH, VisitFilter

SLOWEST_READER_S = 10.0
WAITING_EVENTS = 10_000

router = APIRouter(prefix="/visits", tags=["visits"])


class Filter(Strict):
    camera: str | None = Field(default=None, description="Its name.")
    person_id: Id | None = None
    outcome: Outcome | None = None
    since: Timestamp | None = None
    until: Timestamp | None = None

    def within(self, gallery: Gallery) -> VisitFilter:
        camera = gallery.cameras.named(self.camera).name if self.camera else None
        return VisitFilter(camera, self.person_id, self.outcome, self.since, self.until)


class Paging(Filter):
    # Restored visits are numbered below the oldest, and so below zero.
    before: int | None = Field(None, gt=-(2**63), lt=2**63, description="The `next` of the page before.")
    limit: int = Field(default=100, ge=1, le=1000)


class Page(BaseModel):
    visits: list[VisitEvent] = Field(description="Newest first.")
    next: int | None = Field(description="Null on the last page.")


class VisitDetail(VisitEvent):
    faces: int = Field(description="How many frames passed the gate.")
    threshold: float | None = Field(description="The evidence that a name needed.")
    trail: tuple[Step, ...] = Field(description="The evidence for the best match after each frame.")


@router.get("")
def list_visits(paging: Annotated[Paging, Query()], context: Context) -> Page:
    found = context.gallery.visits.page(
        paging.within(context.gallery), before=paging.before, limit=paging.limit + 1
    )
    page = found[: paging.limit]
    return Page(
        visits=[visit.event for visit in page], next=page[-1].number if len(page) < len(found) else None
    )


@router.get(
    "/export",
    dependencies=ADMIN_ONLY,
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {}}}},
)
def export_visits(only: Annotated[Filter, Query()], context: Context) -> StreamingResponse:
    """Needs an admin token."""
    lines = sheet_lines(context.gallery.visits.every(only.within(context.gallery)))
    headers = {"Content-Disposition": 'attachment; filename="visits.csv"'}
    return StreamingResponse(_in_blocks(lines), media_type="text/csv", headers=headers)


@router.get("/live", response_class=EventSourceResponse)
async def watch_visits(context: Context, stream: Stream) -> AsyncIterable[VisitEvent]:
    """Each outcome at this server from now on. A reader that falls behind is cut off, not told old news."""
    waiting: deque[tuple[float, VisitEvent]] = deque(maxlen=WAITING_EVENTS)
    with context.server.events.subscription(lambda event: waiting.append((time.monotonic(), event))):
        async for _ in stream.ticks():
            while waiting:
                published_s, event = waiting.popleft()
                if time.monotonic() - published_s > SLOWEST_READER_S:
                    return
                yield context.server.freshness.checked(event)


@router.get("/{visit_id}")
def get_visit(visit_id: Id, context: Context) -> VisitDetail:
    visit = context.gallery.visits.get(visit_id)
    return VisitDetail(**dict(visit.event), faces=visit.faces, threshold=visit.threshold, trail=visit.trail)


def _in_blocks(lines: Iterator[str]) -> Iterator[str]:
    """Each piece of a response costs a change of thread."""
    while block := "".join(islice(lines, READ_BATCH)):
        yield block
