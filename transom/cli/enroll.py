"""`transom enroll` and `transom import`."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from transom.cli.consent import CONSENT_HELP, ConsentText, Expires, consent_from, expiry_from, local_day
from transom.cli.gallery import open_gallery
from transom.cli.options import DEFAULT_DATA, Data
from transom.cli.reading import reads_frames, reads_sensors
from transom.cli.terminal import PLAIN_PROGRESS_EVERY_S, Batch, err, out, progress
from transom_agent.sources.options import ReadOptions
from transom_protocol.errors import InputError, UsageError

if TYPE_CHECKING:
    from transom.sitting import Sitting
    from transom_server.registrar import Enrolment
    from transom_server.storage.consent import Consent
    from transom_server.storage.gallery import Gallery

commands = typer.Typer()

LookName = Annotated[
    str, typer.Option("--look", help="Which of the person's looks this is, such as glasses.")
]


@commands.command()
@reads_sensors
def enroll(
    name: Annotated[str, typer.Argument(help="Free text, in any script.")],
    paths: Annotated[
        list[str], typer.Argument(help="Frames, folders or recordings; or kinect or realsense.")
    ],
    consent: ConsentText,
    options: ReadOptions,
    expires: Expires = None,
    look: LookName = "default",
    data: Data = DEFAULT_DATA,
) -> None:
    """Enrol one person, or add frames or a look to someone enrolled."""
    from transom_server.registrar import enrol

    name, look, given = _typed(name, "name"), _typed(look, "look's name"), consent_from(consent, expires)
    with open_gallery(data) as gallery:
        sitting = _sitting_of(name, paths, options)
        try:
            enrolment = enrol(gallery, name, given, sitting.usable_faces(), look)
        except InputError as error:
            raise InputError(f"{_listed(paths)}: {error}") from error
        _report(enrolment, sitting)
        _point_out_doubles(gallery, [enrolment])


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
    from transom.sitting import Sitting, people_in
    from transom_server.registrar import enrol

    look, consent_of = _typed(look, "look's name"), _consents(consent, expires, consent_csv)
    people, detector, batch, enrolments = people_in(folder), Detector(), Batch(), []
    with open_gallery(data) as gallery:
        for person in progress(people, "Enrolling"):
            sitting = Sitting(detector)
            with batch.attempt():
                try:
                    given = consent_of(person.name)
                    sitting.read(person, options, _heartbeat(person.name, sitting))
                    for failure in sitting.failures:
                        with batch.attempt():
                            raise failure
                    enrolments.append(enrol(gallery, person.name, given, sitting.usable_faces(), look))
                except InputError as error:
                    raise InputError(f"left out {str(person)!r}: {error}") from error
                _report(enrolments[-1], sitting)
        out.print(f"Enrolled {len(enrolments)} of {len(people)}.")
        _point_out_doubles(gallery, enrolments)
    batch.finish()


def _sitting_of(name: str, paths: Sequence[str], options: ReadOptions) -> "Sitting":
    from transom.faces import Detector
    from transom.sitting import Sitting
    from transom_agent.sources.opening import SENSORS, open_source

    sitting = Sitting(Detector())
    on_frame = _heartbeat(name, sitting)
    for path in paths:
        if path.partition(":")[0] in SENSORS:
            with open_source(path, options) as sensor:
                sitting.pose_for(sensor, _prompt)
        else:
            sitting.read(Path(path), options, on_frame)
        if sitting.failures:
            raise sitting.failures[0]
    return sitting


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


def _typed(text: str, what: str) -> str:
    from transom_server.storage.names import clean

    try:
        return clean(text, what)
    except InputError as error:
        raise UsageError(str(error)) from error


def _listed(paths: Sequence[str]) -> str:
    return paths[0] + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")


def _prompt(pose: str) -> None:
    err.print("Look at the camera." if pose == "front" else f"Turn your head a little: {pose}.")


def _heartbeat(name: str, sitting: "Sitting") -> Callable[[], None]:
    """Progress through frames whose number is not known beforehand."""
    reported = time.monotonic()

    def on_frame() -> None:
        nonlocal reported
        if time.monotonic() - reported > PLAIN_PROGRESS_EVERY_S:
            err.print(f"Reading {name!r}: {sitting.frames} frames so far")
            reported = time.monotonic()

    return on_frame


def _report(enrolment: "Enrolment", sitting: "Sitting") -> None:
    person, look = enrolment.person, enrolment.look
    missing = f"missing poses: {', '.join(look.missing_poses)}" if look.missing_poses else "all poses covered"
    out.print(
        f"Enrolled {person.name} ({look.name} look) until {local_day(person.consent.expires_at)}: "
        f"{len(sitting.faces)} of {sitting.frames} frames usable, {look.frames} kept; {missing}."
    )


def _point_out_doubles(gallery: "Gallery", enrolments: Sequence["Enrolment"]) -> None:
    from transom_server.registrar import doubles

    for name, other in doubles(gallery, enrolments, progress):
        err.print(f"warning: {name!r} seems to have the same face as {other!r}; if so, forget one")
