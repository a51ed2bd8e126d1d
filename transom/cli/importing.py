"""`transom import`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from transom.cli.consent_options import AllConsented, ConsentSheet, consents_given, heed_withdrawals
from transom.cli.enroll import LookName, note_unused_consent, print_report
from transom.cli.options import CONSENT_HELP, DEFAULT_DATA, Data, Expires, open_site
from transom.cli.reading import reads_frames
from transom.cli.terminal import Batch, out, progress
from transom_agent.sources.options import ReadOptions
from transom_protocol.errors import InputError

commands = typer.Typer()


@commands.command("import")
@reads_frames
def import_people(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Has a sub-folder named after each person.")],
    options: ReadOptions,
    consent: Annotated[str | None, typer.Option(metavar="TEXT", help=CONSENT_HELP)] = None,
    expires: Expires = None,
    consent_csv: ConsentSheet = None,
    all_consented: AllConsented = False,
    look: LookName = "default",
    data: Data = DEFAULT_DATA,
) -> None:
    """Enrol everyone in a folder who has a usable frame, and say who was left out and why."""
    from transom.enrolment import FaceCollector, clean_argument
    from transom.folders import people_in
    from transom_protocol.names import folded, quoted
    from transom_server.cores import in_parallel
    from transom_server.operations.enrolment import EnrolmentRequest

    look = clean_argument(look, "look's name")
    consent_of, rows = consents_given(consent, expires, consent_csv, all_consented)
    on_sheet = [row.name for row in rows if not row.doubt]
    people, batch, enrolments = people_in(folder), Batch(), []

    def gather(person: Path) -> FaceCollector:
        consent_of(person.name)  # Without it, their frames are not even read.
        collector = FaceCollector()
        collector.read(person, options)
        with suppress(InputError):  # It comes again when they are enrolled.
            collector.prepare()
        return collector

    with open_site(data, create=True) as site:
        heed_withdrawals(site, rows)
        # As of the start, so that someone who is erased before their turn is not enrolled anew.
        ids = {folded(one.name): one.id for one in site.people() if one.consent}
        for person, gathered in in_parallel(gather, people, "Enrolling", progress):
            try:
                request = EnrolmentRequest(
                    look, person.name, consent_of(person.name), ids.get(folded(person.name))
                )
                request.check(site.gallery)
                collector = gathered()
                for failure in collector.failures:
                    batch.fail(failure)
                enrolments.append(site.enroll_collected(request, collector))
            except InputError as error:
                batch.fail(InputError(f"left out {quoted(str(person))}: {error}"))
            else:
                print_report(enrolments[-1])
                ids[folded(person.name)] = enrolments[-1].person.id
                if request.person_id:
                    note_unused_consent(person.name)
        seen = ids.keys() | {folded(person.name) for person in people}
        for name in (absent := [name for name in on_sheet if folded(name) not in seen]):
            batch.fail(
                InputError(f"left out {quoted(name)}: in {consent_csv}, but {folder} has no such folder")
            )
        out.print(f"Enrolled {len(enrolments)} of {len(people) + len(absent)}.")
    batch.finish()
