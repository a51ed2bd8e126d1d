"""`transom visits`."""

import sys
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from transom.cli.options import DEFAULT_DATA, Data, Json, open_gallery
from transom.cli.terminal import err, print_json, print_table
from transom_protocol.errors import UsageError
from transom_server.evidence.decision import Outcome

if TYPE_CHECKING:
    from transom_server.storage.visits import StoredVisit

TABLE_ROWS = 50

commands = typer.Typer()

Moment = Annotated[datetime | None, typer.Option(metavar="YYYY-MM-DD[THH:MM:SS]", help="In local time.")]


@commands.command()
def visits(
    camera: Annotated[str | None, typer.Option(metavar="DOOR", help="Only at this camera.")] = None,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person's.")] = None,
    outcome: Annotated[Outcome | None, typer.Option(help="Only those that ended so.")] = None,
    since: Moment = None,
    until: Moment = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="How many.", show_default="50 in a table, else all")
    ] = None,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """List the visit log, newest first. With --json, each visit has its evidence frame by frame."""
    from transom_server.storage.visit_sheet import sheet_lines
    from transom_server.storage.visits import VisitFilter

    if as_json and as_csv:
        raise UsageError("choose --json or --csv")
    with open_gallery(data) as gallery:
        only = VisitFilter(
            camera and gallery.cameras.named(camera).name,
            person and gallery.people.named(person).id,
            outcome,
            since and since.astimezone(),
            until and until.astimezone(),
        )
        found = gallery.visits.every(only)
        if as_csv:
            sys.stdout.buffer.writelines(line.encode() for line in sheet_lines(islice(found, limit)))
        elif as_json:
            for visit in islice(found, limit):
                evidence = {"faces": visit.faces, "threshold": visit.threshold, "trail": visit.trail}
                print_json(visit.event.model_dump(mode="json") | msgspec.to_builtins(evidence))
        elif rows := [_row(visit) for visit in islice(found, limit or TABLE_ROWS)]:
            print_table(("Time", "Door", "Outcome", "Person or reason", "Allowed", "Why"), rows)
            if next(found, None):
                err.print("There are older ones: see --limit.")
        else:
            err.print("No visit is in the log, or none that matches.")


def _row(visit: "StoredVisit") -> tuple[str, ...]:
    event = visit.event
    time = f"{event.decided_at.astimezone():%Y-%m-%d %H:%M:%S}"
    return (
        time,
        event.camera,
        event.outcome,
        event.person or event.reason or ("(suspended)" if event.person_id else "(erased)"),
        "yes" * event.allowed,
        event.access or "",
    )
