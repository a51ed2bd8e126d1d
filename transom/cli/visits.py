"""`transom visits`."""

import sys
from collections.abc import Iterable
from datetime import datetime, tzinfo
from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from transom.cli.options import DEFAULT_DATA, Data, Json, open_site
from transom.cli.terminal import err, print_json, print_table
from transom_protocol.errors import UsageError
from transom_server.recognition.evidence.decision import Outcome

if TYPE_CHECKING:
    from transom_server.storage.visit_days import PersonDay
    from transom_server.storage.visits import StoredVisit

TABLE_ROWS = 50
TITLES = ("Time", "Door", "Outcome", "Person or reason", "Badge of", "Allowed", "Why")
DAY_TITLES: tuple[str, ...] = ("Day", "Person", "First", "Last", "Visits")

commands = typer.Typer()

Moment = Annotated[datetime | None, typer.Option(metavar="YYYY-MM-DD[THH:MM:SS]", help="In local time.")]


@commands.command()
def visits(
    door: Annotated[str | None, typer.Option("--door", metavar="DOOR", help="Only at this door.")] = None,
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Only at this camera.")] = None,
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only their face's and their badge's.")
    ] = None,
    outcome: Annotated[Outcome | None, typer.Option(help="Only those that ended so.")] = None,
    allowed: Annotated[
        bool | None,
        typer.Option(
            "--allowed/--refused", help="Only those who might pass, or might not.", show_default=False
        ),
    ] = None,
    misnamed: Annotated[bool, typer.Option("--misnamed", help="Only those marked as wrongly named.")] = False,
    since: Moment = None,
    until: Moment = None,
    zone: Annotated[
        str | None, typer.Option(metavar="Europe/Berlin", help="Times are this zone's, also in CSV.")
    ] = None,
    days: Annotated[
        bool, typer.Option("--days", help="Each person's first and last visit of each of the site's days.")
    ] = False,
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="How many.", show_default="50 in a table, else all")
    ] = None,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """List the visit log, newest first. With --json, each visit has its evidence frame by frame."""
    from transom_server.storage.calendar import zone_named
    from transom_server.storage.visit_days import visit_days
    from transom_server.storage.visit_sheet import day_sheet_lines, sheet_lines
    from transom_server.storage.visits import VisitFilter

    if as_json and as_csv:
        raise UsageError("choose --json or --csv")
    local = zone_named(zone) if zone else None
    with open_site(data) as site:
        gallery = site.gallery
        if days and not local:
            local = gallery.calendar.time_zone()
        since, until = (moment and moment.replace(tzinfo=local).astimezone() for moment in (since, until))
        only = VisitFilter(
            camera and gallery.cameras.named(camera).first_name,
            person and gallery.people.id_of(person),
            outcome,
            since,
            until,
            allowed=allowed,
            misnamed=misnamed or None,
            door_id=door and gallery.doors.named(door).id,
        )
        records: Iterable[object]
        if days:
            found_days = chain.from_iterable(visit_days(gallery.visits, only, local))
            lines = day_sheet_lines(islice(found_days, limit), local)
            records = found_days
            titles, rows = DAY_TITLES, (_day_row(day, local) for day in found_days)
        else:
            found = gallery.visits.every(only)
            lines, records = sheet_lines(islice(found, limit), local), map(_record, found)
            titles, rows = TITLES, (_row(visit, local) for visit in found)
        if as_csv:
            sys.stdout.buffer.writelines(line.encode() for line in lines)
        elif as_json:
            for record in islice(records, limit):
                print_json(record)
        elif shown := list(islice(rows, limit or TABLE_ROWS)):
            print_table(titles, shown)
            if next(rows, None):
                err.print("There are older ones: see --limit.")
        else:
            err.print("No visit is in the log, or none that matches.")


def _record(visit: "StoredVisit") -> dict[str, Any]:
    more = {
        "faces": visit.faces,
        "threshold": visit.threshold,
        "trail": visit.trail,
        "misnamed": visit.misnamed,
    }
    return visit.event.model_dump(mode="json") | more


def _row(visit: "StoredVisit", zone: tzinfo | None) -> tuple[str, ...]:
    event = visit.event
    return (
        f"{event.decided_at.astimezone(zone):%Y-%m-%d %H:%M:%S}",
        event.door or event.camera,
        event.outcome,
        event.person or event.reason or ("(suspended)" if event.person_id else "(erased)"),
        event.badge_holder or "",
        "granted" if event.granted else "yes" * event.allowed,
        event.access or "",
    )


def _day_row(one: "PersonDay", zone: tzinfo | None) -> tuple[str, ...]:
    ends = (f"{end.at.astimezone(zone):%H:%M:%S} {end.door or end.camera}" for end in (one.first, one.last))
    return str(one.day), one.person, *ends, str(one.visits)
