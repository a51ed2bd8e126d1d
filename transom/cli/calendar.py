"""`transom calendar`: the site's time zone and its closed days."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from transom.cli.options import DEFAULT_DATA, Data, Json, has_sub_command, open_site
from transom.cli.terminal import err, out, print_json, print_list, print_table
from transom_protocol.errors import UsageError

if TYPE_CHECKING:
    import transom

commands, calendar = typer.Typer(), typer.Typer()
commands.add_typer(calendar, name="calendar")

Days = Annotated[list[str], typer.Argument(metavar="YYYY-MM-DD...", help="Or a range, as FIRST..LAST.")]
OneDoor = Annotated[str | None, typer.Option("--door", metavar="DOOR", help="This door alone.")]


@calendar.callback(invoke_without_command=True)
def show_calendar(context: typer.Context, as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """Show the site's time zone and closed days; or change them."""
    if has_sub_command(context):
        return
    with open_site(data) as site:
        zone, closed = site.access.time_zone(), site.access.closed_days()
    if as_json:
        print_json({"time_zone": zone, "closed_days": closed})
        return
    out.print(f"Time zone: {zone or 'not set'}")
    if closed:
        print_table(("Closed on", "At"), ((str(each.day), each.door or "every door") for each in closed))


@calendar.command()
def time_zone(
    zone: Annotated[str, typer.Argument(help="Such as Europe/Berlin.")], data: Data = DEFAULT_DATA
) -> None:
    """Set the time zone in which all hours and closed days are meant."""
    with open_site(data) as site:
        site.access.set_time_zone(zone)
        out.print(f"Time zone: {site.access.time_zone()}")


@calendar.command()
def close(days: Days, door: OneDoor = None, data: Data = DEFAULT_DATA) -> None:
    """Mark days on which rules with hours do not hold."""
    with open_site(data) as site:
        need_time_zone(site)
        site.access.close_on(*days, door=door)
    out.print(f"Closed on {', '.join(days)}.")


@calendar.command()
def reopen(days: Days, door: OneDoor = None, data: Data = DEFAULT_DATA) -> None:
    """Make closed days ordinary again."""
    with open_site(data) as site:
        site.access.reopen_on(*days, door=door)
    out.print(f"No longer closed on {', '.join(days)}.")


@calendar.command("import")
def import_holidays(
    file: Annotated[Path, typer.Argument(help="An .ics file, as Google, Outlook or Apple exports one.")],
    door: OneDoor = None,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An event that closes no day. May be repeated.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the days.")] = False,
    as_json: Json = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Close the days of a calendar's all-day events, for the next three years."""
    with open_site(data) as site:
        need_time_zone(site)
        report = site.access.import_holidays(file, door=door, skip=skip or (), dry_run=dry_run)
    rows = [(str(one.first), str(one.last), one.name) for one in report.holidays]
    records = (dict(zip(("first", "last", "name"), row, strict=True)) for row in rows)
    print_list(as_json, records, ("Would close" if dry_run else "Closed from", "To", "For"), rows)
    for line in report.left_out:
        err.print(f"left out: {line}")
    err.print(f"Days after {report.until} were not read.")


def need_time_zone(site: "transom.Site") -> None:
    if not site.access.time_zone():
        raise UsageError("set the site's time zone first, as in `transom calendar time-zone Europe/Berlin`")
