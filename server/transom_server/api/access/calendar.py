"""The site's time zone and its closed days."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from transom_server.api.context import Context, Strict
from transom_server.storage.calendar import ClosedDay

router = APIRouter(prefix="/calendar", tags=["access"])


class SiteCalendar(BaseModel):
    time_zone: str | None = Field(description="Null until it is set, which hours and closed days need.")
    closed_days: list[ClosedDay]


class TimeZone(Strict):
    time_zone: str = Field(description="An IANA name, such as Europe/Berlin.")


class DoorChoice(Strict):
    camera: str | None = Field(default=None, min_length=1, description="Its name. Without one, every door.")


@router.get("")
def get_calendar(context: Context) -> SiteCalendar:
    calendar = context.gallery.calendar
    zone = calendar.time_zone()
    return SiteCalendar(time_zone=zone.key if zone else None, closed_days=calendar.closed_days())


@router.patch("")
def set_time_zone(zone: TimeZone, context: Context) -> SiteCalendar:
    context.gallery.calendar.set_time_zone(zone.time_zone)
    return get_calendar(context)


@router.put("/closed-days/{day}", status_code=204)
def close_day(day: date, door: Annotated[DoorChoice, Query()], context: Context) -> None:
    context.gallery.calendar.close([day], door.camera)


@router.delete("/closed-days/{day}", status_code=204)
def reopen_day(day: date, door: Annotated[DoorChoice, Query()], context: Context) -> None:
    context.gallery.calendar.reopen([day], door.camera)
