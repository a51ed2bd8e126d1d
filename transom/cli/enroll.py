"""`transom enroll`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

import transom
from transom.cli.options import CONSENT_HELP, DEFAULT_DATA, Colour, Data, Expires
from transom.cli.reading import reads_sensors
from transom.cli.terminal import err, local_day, out, progress
from transom_agent.sources.options import ReadOptions
from transom_protocol.errors import UsageError

if TYPE_CHECKING:
    from transom_server.storage.consent import Consent
    from transom_server.storage.looks import LookSummary

commands = typer.Typer()

LookName = Annotated[
    str, typer.Option("--look", help="Which of the person's looks this is, such as glasses.")
]


@commands.command()
@reads_sensors
def enroll(
    name: Annotated[str, typer.Argument(help="Free text, in any script.")],
    options: ReadOptions,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            help="Frames, folders or recordings; or a sensor, such as orbbec.", show_default=False
        ),
    ] = None,
    camera: Annotated[
        str | None, typer.Option(metavar="DOOR", help="In place of paths: a camera of the running server.")
    ] = None,
    consent: Annotated[
        str | None, typer.Option(metavar="TEXT", help=f"For someone new. {CONSENT_HELP}")
    ] = None,
    expires: Expires = None,
    look: LookName = "default",
    vouch: Annotated[
        bool, typer.Option("--vouch", help="It is them, though it matches none of their looks. Audited.")
    ] = False,
    twin: Annotated[
        bool,
        typer.Option("--twin", help="It is another person, though the face is enrolled already. Audited."),
    ] = False,
    colour: Colour = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Enrol one person, or add frames or a look to someone enrolled."""
    from transom_protocol.names import quoted

    if bool(paths) == (camera is not None):
        raise UsageError("give either the frames to enrol from, or --camera DOOR")
    with transom.open(data, create=bool(paths and consent), progress=progress) as site:
        if paths:
            report = site.enroll(
                name,
                paths,
                consent=consent,
                expires=expires,
                look=look,
                vouch=vouch,
                twin=twin,
                options=options,
                colour=colour,
                prompt=err.print,
            )
            print_report(report)
            is_new, others = report.is_new, report.same_face_as
        else:
            from transom.cli.posing import confirmed

            known = site.gallery.people.find(name)
            enrolled = site.live.enroll(
                name,
                str(camera),
                partial(confirmed, name),
                consent=consent,
                expires=expires,
                look=look,
                vouch=vouch,
                twin=twin,
                prompt=err.print,
            )
            person, kept = enrolled.person, enrolled.look
            _print_summary(person.name, person.consent, kept, f"{kept.frames} frames kept")
            is_new, others = not (known and known.consent), tuple(enrolled.same_face_as)
    for other in others:
        twins = f"{quoted(name)} has the same face as {quoted(other)}"
        err.print(f"warning: {twins}; a visit that matches both gets no name")
    if not is_new and (consent or expires):
        note_unused_consent(name)


def print_report(report: "transom.EnrolmentReport") -> None:
    frames = f"{report.usable_frames} of {report.frames} frames usable, {report.look.frames} kept"
    _print_summary(report.person.name, report.person.consent, report.look, frames)


def note_unused_consent(name: str) -> None:
    from transom_protocol.names import quoted

    err.print(
        f"note: {quoted(name)} was enrolled already, so their consent and expiry stay as they were; "
        "`transom people renew` changes them"
    )


def _print_summary(name: str, consent: "Consent | None", look: "LookSummary", frames: str) -> None:
    missing = f"missing poses: {', '.join(look.missing_poses)}" if look.missing_poses else "all poses covered"
    until = f" until {local_day(consent.expires_at)}" if consent else ""
    out.print(f"Enrolled {name} ({look.name} look){until}: {frames}; {missing}.")
