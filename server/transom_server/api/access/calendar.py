"""The site's time zone and its closed days."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from transom_server.api.context import Acting, Context, Strict
from transom_server.operations import calendar, holidays
from transom_server.storage.calendar import ClosedDay, zone_warning
from transom_server.storage.gallery import Gallery

CALENDAR_BODY = {
    "requestBody": {"required": True, "content": {"text/calendar": {"schema": {"type": "string"}}}}
}

router = APIRouter(prefix="/calendar", tags=["access"])


class SiteCalendar(BaseModel):
    time_zone: str | None = Field(description="Null until it is set, which hours and closed days need.")
    warning: str | None = Field(description="About a time zone that has no summer time.")
    closed_days: list[ClosedDay]


class TimeZone(Strict):
    time_zone: str = Field(description="An IANA name, such as Europe/Berlin.")


class DoorChoice(Strict):
    door: str | None = Field(default=None, min_length=1, description="Its name. Without one, every door.")

    def id_in(self, gallery: Gallery) -> str | None:
        return gallery.doors.named(self.door).id if self.door else None


class DayRange(DoorChoice):
    last: date | None = Field(default=None, description="Each day up to this one, which counts too.")


class HolidayOptions(DoorChoice):
    skip: list[str] = Field(default=[], description="The names of events that close no day.")
    dry_run: bool = False


@router.get("")
def get_calendar(context: Context) -> SiteCalendar:
    zone, closed = context.gallery.calendar.time_zone(), context.gallery.calendar.closed_days()
    return SiteCalendar(time_zone=zone.key if zone else None, warning=zone_warning(zone), closed_days=closed)


@router.patch("")
def set_time_zone(zone: TimeZone, context: Context, actor: Acting) -> SiteCalendar:
    calendar.set_time_zone(actor, zone.time_zone)
    return get_calendar(context)


@router.put("/closed-days/{day}", status_code=204)
def close_day(day: date, at: Annotated[DayRange, Query()], actor: Acting) -> None:
    calendar.close_days(actor, calendar.days_from(day, at.last or day), at.id_in(actor.gallery))


@router.delete("/closed-days/{day}", status_code=204)
def reopen_day(day: date, at: Annotated[DayRange, Query()], actor: Acting) -> None:
    calendar.reopen_days(actor, calendar.days_from(day, at.last or day), at.id_in(actor.gallery))


@router.post("/holidays", max_body_size=holidays.MAX_BYTES, openapi_extra=CALENDAR_BODY)
async def import_holidays(
    request: Request, options: Annotated[HolidayOptions, Query()], actor: Acting
) -> holidays.HolidayReport:
    """The body is an .ics file. Each of its all-day events closes its days, from today on."""
    given = actor, await request.body(), "the calendar", await run_in_threadpool(options.id_in, actor.gallery)
    return await run_in_threadpool(
        holidays.import_holidays, *given, skip=options.skip, dry_run=options.dry_run
    )
