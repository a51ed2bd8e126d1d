"""`transom import`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from transom.cli.consent import CONSENT_HELP, Expires, consent_from, expiry_from
from transom.cli.enrolling import LookName, heartbeat, point_out_doubles, report, typed
from transom.cli.gallery import open_gallery
from transom.cli.options import DEFAULT_DATA, Data
from transom.cli.reading import reads_frames
from transom.cli.terminal import Batch, out, progress
from transom_agent.sources.options import ReadOptions
from transom_protocol.errors import InputError, UsageError

if TYPE_CHECKING:
    from transom_server.storage.consent import Consent

commands = typer.Typer()


@commands.command("import")
@reads_frames
def import_people(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Has a sub-folder named after each person.")],
    options: ReadOptions,
    consent: Annotated[str | None, typer.Option(metavar="TEXT", help=CONSENT_HELP)] = None,
    expires: Expires = None,
    consent_csv: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Columns name, consent and expires. Only those in it are enrolled."
        ),
    ] = None,
    look: LookName = "default",
    data: Data = DEFAULT_DATA,
) -> None:
    """Enrol everyone in a folder who has a usable frame, and say who was left out and why."""
    from transom.faces import Detector
    from transom.gathering import Gathering, people_in
    from transom_server.registrar import enrol

    look, consent_of = typed(look, "look's name"), _consents(consent, expires, consent_csv)
    people, detector, batch, enrolments = people_in(folder), Detector(), Batch(), []
    with open_gallery(data) as gallery:
        for person in progress(people, "Enrolling"):
            gathering = Gathering(detector)
            try:
                given = consent_of(person.name)
                gathering.read(person, options, heartbeat(person.name, gathering))
                for failure in gathering.failures:
                    batch.fail(failure)
                enrolments.append(enrol(gallery, person.name, given, gathering.usable_faces(), look))
            except InputError as error:
                batch.fail(InputError(f"left out {str(person)!r}: {error}"))
            else:
                report(enrolments[-1], gathering)
        out.print(f"Enrolled {len(enrolments)} of {len(people)}.")
        point_out_doubles(gallery, enrolments)
    batch.finish()


def _consents(text: str | None, expires: str | None, file: Path | None) -> Callable[[str], "Consent"]:
    """A name's consent. With a sheet, the options stand in for a column that it lacks, or a blank expiry."""
    from transom.consent_sheet import read_sheet
    from transom_server.storage.consent import Consent
    from transom_server.storage.names import folded

    if file is None:
        if text is None:
            raise UsageError("no one is enrolled without consent: pass --consent TEXT or --consent-csv FILE")
        for_all = consent_from(text, expires)
        return lambda _: for_all
    rows, expires_at = read_sheet(file), expiry_from(expires)
    if text is None and any(row.consent is None for row in rows.values()):
        raise UsageError(f"{file}: has no consent column; add one, or pass --consent TEXT")

    def from_sheet(name: str) -> Consent:
        if not (row := rows.get(folded(name))):
            raise InputError(f"not in {file}")
        if row.refuses:
            raise InputError(f"{file}, line {row.line}, gives no consent")
        return Consent.given(row.consent or text or "", row.expires_at or expires_at)

    return from_sheet
