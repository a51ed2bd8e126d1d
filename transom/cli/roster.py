"""`transom roster`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import transom
from transom.cli.options import DEFAULT_DATA, Data, Json
from transom.cli.terminal import err, out, print_json, progress

if TYPE_CHECKING:
    from transom_server.operations.roster import RosterReport

commands = typer.Typer()


@commands.command()
def roster(
    file: Annotated[Path, typer.Argument(help="CSV or .xlsx, with names and any of ids, groups and badges.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="HEADING=ROLE", help="Such as 'Austritt=last day' or 'Born=ignore'. It is kept."
        ),
    ] = None,
    word: Annotated[
        list[str] | None,
        typer.Option(metavar="WORD=MEANING", help="Whether a status is active or inactive. It is kept."),
    ] = None,
    dates: Annotated[
        str | None, typer.Option(help="day-first or month-first, for 03/04/2030. It is kept.")
    ] = None,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="The sheet may give this face another name.")
    ] = None,
    as_json: Json = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Add, update or suspend people as an HR sheet says."""
    from transom_server.operations.roster_mapping import pairs

    columns, words = pairs(column or []), pairs(word or [])
    with transom.open(data, progress=progress) as site:
        report = site.access.import_roster(
            file, columns=columns, words=words, dates=dates, renames=rename or (), dry_run=dry_run
        )
    if as_json:
        print_json(report)
    else:
        _print_report(report)
    if report.unused_columns:
        err.print(f"note: these columns were not used: {', '.join(map(repr, report.unused_columns))}")
    if dry_run:
        err.print("This was a dry run: nothing has changed.")
    for line in report.left_out:
        err.print(f"warning: {line}")
    if report.left_out:
        raise typer.Exit(1)


def _print_report(report: "RosterReport") -> None:
    added, lines = set(report.added), []
    for one in report.changes:
        parts = ["is added"] * (one.name in added)
        if one.renamed_from:
            parts.append(f"was {one.renamed_from}{', which needs --rename' * one.needs_confirming}")
        parts += [
            f"{verb} {', '.join(what)}" for verb, what in (("gains", one.gains), ("loses", one.loses)) if what
        ]
        lines.append(f"{one.name} {'; '.join(parts)}")
    counts = {
        "Added": len(report.added),
        "Changed": len(report.changed),
        "Unchanged": report.unchanged,
        "New groups": ", ".join(report.new_groups),
        "Not on the sheet, and left as they are": report.not_on_sheet,
        "Still to enrol (`transom people --needs-enrolling`)": report.needs_enrolling,
    }
    lines += [f"{what}: {count}" for what, count in counts.items() if count]
    out.print("\n".join(lines) or "No one is on it.")
