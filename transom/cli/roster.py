"""`transom roster`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import transom
from transom.cli.options import DEFAULT_DATA, Data, Json
from transom.cli.terminal import err, out, print_json, progress

commands = typer.Typer()


@commands.command()
def roster(
    file: Annotated[Path, typer.Argument(help="CSV with name and any of id, groups, badges and badge only.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    as_json: Json = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Add or update people from an HR sheet, before they have a face."""
    with transom.open(data, progress=progress) as site:
        report = site.access.import_roster(file, dry_run=dry_run)
    if as_json:
        print_json(asdict(report))
    else:
        counts = {
            "Added": len(report.added),
            "Changed": len(report.changed),
            "Unchanged": report.unchanged,
            "New groups": ", ".join(report.new_groups),
            "Badges revoked": report.badges_revoked,
            "Taken out of a group": report.groups_left,
            "Not on the sheet, and left as they are": report.not_on_sheet,
            "Still to enrol (`transom people --needs-enrolling`)": report.needs_enrolling,
        }
        out.print(
            "\n".join(f"{what}: {count}" for what, count in counts.items() if count) or "No one is on it."
        )
    if report.unused_columns:
        err.print(f"note: these columns were not used: {', '.join(map(repr, report.unused_columns))}")
    if dry_run:
        err.print("This was a dry run: nothing has changed.")
    for line in report.left_out:
        err.print(f"warning: left out {line}; any access that they have stays")
    if report.left_out:
        raise typer.Exit(1)
