"""`transom enroll`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from transom.cli.consent import ConsentText, Expires, consent_from
from transom.cli.enrolling import (
    LookName,
    heartbeat,
    point_out_doubles,
    report,
    summary,
    typed,
    warn_of_double,
)
from transom.cli.gallery import open_gallery
from transom.cli.options import DEFAULT_DATA, Data
from transom.cli.reading import reads_sensors
from transom.cli.terminal import err, out
from transom_agent.sources.options import ReadOptions
from transom_protocol.errors import InputError, UsageError

if TYPE_CHECKING:
    from transom.gathering import Gathering
    from transom_server.storage.consent import Consent

commands = typer.Typer()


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
    name, look, given = typed(name, "name"), typed(look, "look's name"), consent_from(consent, expires)
    if paths and camera is None:
        _enrol_from(paths, options, name, given, look, data)
    elif camera is not None and not paths:
        _enrol_at(camera, name, given, look, data)
    else:
        raise UsageError("give either the frames to enrol from, or --camera DOOR")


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
        report(enrolment, gathering)
        point_out_doubles(gallery, [enrolment])


def _enrol_at(camera: str, name: str, consent: "Consent", look: str, data: Path) -> None:
    from transom.cli.posing import pose_at
    from transom.local_api import local_api

    with open_gallery(data) as gallery, local_api(gallery) as call:
        known = gallery.people.find(name)
        application = {"person_id": known.id} if known else {"name": name}
        application |= {"consent": consent.text, "expires_at": consent.expires_at.isoformat()}
        enrolled = pose_at(call, application | {"camera": camera, "look": look}, name)
    out.print(summary(enrolled.person.name, consent, enrolled.look, f"{enrolled.look.frames} frames kept"))
    for other in enrolled.same_face_as:
        warn_of_double(name, other)


def _gather(name: str, paths: Sequence[str], options: ReadOptions) -> "Gathering":
    from transom.faces import Detector
    from transom.gathering import Gathering
    from transom_agent.sources.opening import is_sensor, open_source

    gathering = Gathering(Detector())
    on_frame = heartbeat(name, gathering)
    for path in paths:
        if is_sensor(path):
            with open_source(path, options) as sensor:
                gathering.pose_for(sensor, _prompt)
        else:
            gathering.read(Path(path), options, on_frame)
        if gathering.failures:
            raise gathering.failures[0]
    return gathering


def _listed(paths: Sequence[str]) -> str:
    return paths[0] + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")


def _prompt(pose: str) -> None:
    err.print("Look at the camera." if pose == "front" else f"Turn your head a little: {pose}.")
