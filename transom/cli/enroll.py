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
    from transom.gathering import Gathering
    from transom_server.registrar import Enrolment
    from transom_server.storage.consent import Consent
    from transom_server.storage.gallery import Gallery
    from transom_server.storage.looks import LookSummary

commands = typer.Typer()

LookName = Annotated[
    str, typer.Option("--look", help="Which of the person's looks this is, such as glasses.")
]


@commands.command()
@reads_sensors
def enroll(
    name: Annotated[str, typer.Argument(help="Free text, in any script.")],
    consent: ConsentText,
    options: ReadOptions,
    paths: Annotated[
        list[str] | None,
        typer.Argument(help="Frames, folders or recordings; or kinect or realsense.", show_default=False),
    ] = None,
    camera: Annotated[
        str | None, typer.Option(metavar="DOOR", help="In place of paths: a camera of the running server.")
    ] = None,
    expires: Expires = None,
    look: LookName = "default",
    data: Data = DEFAULT_DATA,
) -> None:
    """Enrol one person, or add frames or a look to someone enrolled."""
    name, look, given = _typed(name, "name"), _typed(look, "look's name"), consent_from(consent, expires)
    if paths and camera is None:
        _enrol_from(paths, options, name, given, look, data)
    elif camera is not None and not paths:
        _enrol_at(camera, name, given, look, data)
    else:
        raise UsageError("give either the frames to enrol from, or --camera DOOR")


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

    look, consent_of = _typed(look, "look's name"), _consents(consent, expires, consent_csv)
    people, detector, batch, enrolments = people_in(folder), Detector(), Batch(), []
    with open_gallery(data) as gallery:
        for person in progress(people, "Enrolling"):
            gathering = Gathering(detector)
            with batch.attempt():
                try:
                    given = consent_of(person.name)
                    gathering.read(person, options, _heartbeat(person.name, gathering))
                    for failure in gathering.failures:
                        with batch.attempt():
                            raise failure
                    enrolments.append(enrol(gallery, person.name, given, gathering.usable_faces(), look))
                except InputError as error:
                    raise InputError(f"left out {str(person)!r}: {error}") from error
                _report(enrolments[-1], gathering)
        out.print(f"Enrolled {len(enrolments)} of {len(people)}.")
        _point_out_doubles(gallery, enrolments)
    batch.finish()


def _enrol_from(
    paths: Sequence[str], options: ReadOptions, name: str, consent: "Consent", look: str, data: Path
) -> None:
    from transom_server.registrar import enrol

    with open_gallery(data) as gallery:
        gathering = _gather(name, paths, options)
        try:
            enrolment = enrol(gallery, name, consent, gathering.usable_faces(), look)
        except InputError as error:
            raise InputError(f"{_listed(paths)}: {error}") from error
        _report(enrolment, gathering)
        _point_out_doubles(gallery, [enrolment])


def _enrol_at(camera: str, name: str, consent: "Consent", look: str, data: Path) -> None:
    from transom.cli.posing import pose_at
    from transom.local_api import local_api

    with open_gallery(data) as gallery, local_api(gallery) as call:
        known = gallery.people.find(name)
        application = {"person_id": known.id} if known else {"name": name}
        application |= {"consent": consent.text, "expires_at": consent.expires_at.isoformat()}
        enrolled = pose_at(call, application | {"camera": camera, "look": look}, name)
    out.print(_summary(enrolled.person.name, consent, enrolled.look, f"{enrolled.look.frames} frames kept"))
    for other in enrolled.same_face_as:
        _warn_of_double(name, other)


def _gather(name: str, paths: Sequence[str], options: ReadOptions) -> "Gathering":
    from transom.faces import Detector
    from transom.gathering import Gathering
    from transom_agent.sources.opening import SENSORS, open_source

    gathering = Gathering(Detector())
    on_frame = _heartbeat(name, gathering)
    for path in paths:
        if path.partition(":")[0] in SENSORS:
            with open_source(path, options) as sensor:
                gathering.pose_for(sensor, _prompt)
        else:
            gathering.read(Path(path), options, on_frame)
        if gathering.failures:
            raise gathering.failures[0]
    return gathering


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


def _heartbeat(name: str, gathering: "Gathering") -> Callable[[], None]:
    """Progress through frames whose number is not known beforehand."""
    reported = time.monotonic()

    def on_frame() -> None:
        nonlocal reported
        if time.monotonic() - reported > PLAIN_PROGRESS_EVERY_S:
            err.print(f"Reading {name!r}: {gathering.frames} frames so far")
            reported = time.monotonic()

    return on_frame


def _report(enrolment: "Enrolment", gathering: "Gathering") -> None:
    person, look = enrolment.person, enrolment.look
    frames = f"{len(gathering.faces)} of {gathering.frames} frames usable, {look.frames} kept"
    out.print(_summary(person.name, person.consent, look, frames))


def _summary(name: str, consent: "Consent", look: "LookSummary", frames: str) -> str:
    missing = f"missing poses: {', '.join(look.missing_poses)}" if look.missing_poses else "all poses covered"
    return f"Enrolled {name} ({look.name} look) until {local_day(consent.expires_at)}: {frames}; {missing}."


def _point_out_doubles(gallery: "Gallery", enrolments: Sequence["Enrolment"]) -> None:
    from transom_server.registrar import doubles

    for name, other in doubles(gallery, enrolments, progress):
        _warn_of_double(name, other)


def _warn_of_double(name: str, other: str) -> None:
    err.print(f"warning: {name!r} seems to have the same face as {other!r}; if so, forget one")
