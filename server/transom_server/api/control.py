"""Running the doors: commands, their events, and their states as they change."""

from collections.abc import AsyncIterable
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel, Field

from transom_protocol.door.state import DoorEventKind
from transom_server.api.authentication import OPERATORS
from transom_server.api.context import Acting, Context, Id, Paging, Strict, Timestamp
from transom_server.api.streams import Stream
from transom_server.events.door_event import DoorEvent, LiveState
from transom_server.events.event import VisitEvent
from transom_server.operations import commands

router = APIRouter(tags=["doors"])

SentAt = Annotated[
    Timestamp | None, Query(description="With it, a command that is 10 s late, or is a repeat, is refused.")
]


class Hold(Strict):
    until: Timestamp = Field(description="Within 24 hours.")


class EventPaging(Paging):
    door_id: Id | None = None
    kind: DoorEventKind | None = None
    alert: bool | None = None
    since: Timestamp | None = None
    before: Id | None = Field(default=None, description="The `next` of the page before.")


class EventPage(BaseModel):
    events: list[DoorEvent] = Field(description="Newest first.")
    next: str | None


class DoorNews(BaseModel):
    """With neither an event nor a visit, it tells of the state."""

    camera: str
    event: DoorEvent | None = None
    visit: VisitEvent | None = None
    state: LiveState | None = Field(default=None, description="Null once it is no longer known.")


@router.post("/doors/{door_id}/unlock", status_code=204, dependencies=OPERATORS)
def unlock(door_id: Id, actor: Acting, sent_at: SentAt = None) -> None:
    """Once, for as long as a grant would. Answers 409 if the door stays shut."""
    commands.unlock(actor, door_id, sent_at)


@router.put("/doors/{door_id}/hold", status_code=204, dependencies=OPERATORS)
def hold_open(door_id: Id, hold: Hold, actor: Acting, sent_at: SentAt = None) -> None:
    commands.hold_open(actor, door_id, hold.until, sent_at)


@router.delete("/doors/{door_id}/hold", status_code=204, dependencies=OPERATORS)
def end_hold(door_id: Id, actor: Acting) -> None:
    commands.end_hold(actor, door_id)


@router.put("/doors/{door_id}/lockdown", status_code=204, dependencies=OPERATORS)
def lock_down(door_id: Id, actor: Acting) -> None:
    commands.lock_down(actor, [door_id])


@router.delete("/doors/{door_id}/lockdown", status_code=204, dependencies=OPERATORS)
def lift_lockdown(door_id: Id, actor: Acting, sent_at: SentAt = None) -> None:
    commands.lift_lockdown(actor, [door_id], sent_at)


@router.put("/lockdown", status_code=204, dependencies=OPERATORS)
def lock_all_down(actor: Acting) -> None:
    """Every door that the token operates."""
    commands.lock_down(actor, None)


@router.delete("/lockdown", status_code=204, dependencies=OPERATORS)
def lift_every_lockdown(actor: Acting, sent_at: SentAt = None) -> None:
    commands.lift_lockdown(actor, None, sent_at)


@router.get("/door-events")
def list_door_events(paging: Annotated[EventPaging, Query()], context: Context) -> EventPage:
    found = context.gallery.door_events.page(**paging.model_dump(exclude={"limit"}), limit=paging.limit + 1)
    page, before = paging.page(found, lambda last: last.id)
    return EventPage(events=page, next=before)


@router.get("/door-events/live", response_class=EventSourceResponse)
async def watch_doors(context: Context, stream: Stream) -> AsyncIterable[DoorNews]:
    """Each door event, change of state and visit at this server. A reader that falls behind is cut off."""
    server = context.server
    async for news in stream.all_of(server.outputs.door_events, server.door_states.changes, server.events):
        match news:
            case DoorEvent():
                yield DoorNews(camera=news.camera, event=news)
            case VisitEvent():
                yield DoorNews(camera=news.camera, visit=server.freshness.checked(news))
            case camera, state:
                yield DoorNews(camera=camera, state=state)
