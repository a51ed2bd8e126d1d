"""`transom enroll`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from transom.cli.agent import Colour
from transom.cli.consent import ConsentIfNew, Expires, consent_from
from transom.cli.enrolling import (
    LookName,
    heartbeat,
    note_unused_consent,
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
    from transom.gathering import FaceCollector
    from transom_server.enrolment.enrol import EnrolmentRequest
    from transom_server.storage.gallery import Gallery

commands = typer.Typer()


@commands.command()
@reads_sensors
def enroll(
    name: Annotated[str, typer.Argument(help="Free text, in any script.")],
    options: ReadOptions,
    paths: Annotated[
        list[str] | None,
        typer.Argument(help="Frames, folders or recordings; or kinect or realsense.", show_default=False),
    ] = None,
    camera: Annotated[
        str | None, typer.Option(metavar="DOOR", help="In place of paths: a camera of the running server.")
    ] = None,
    consent: ConsentIfNew = None,
    expires: Expires = None,
    look: LookName = "default",
    colour: Colour = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Enrol one person, or add frames or a look to someone enrolled."""
    from transom_server.enrolment.enrol import EnrolmentRequest

    name, look = typed(name, "name"), typed(look, "look's name")
    given = None if consent is None else consent_from(consent, expires)
    if bool(paths) == (camera is not None):
        raise UsageError("give either the frames to enrol from, or --camera DOOR")
    with open_gallery(data, create=bool(paths and given)) as gallery:
        known = gallery.people.find(name)
        if not (known or given):
            raise UsageError(
                f"no one called {name!r} is enrolled, and no one is without consent: pass --consent TEXT"
            )
        request = EnrolmentRequest(look, name, given, known.id if known else None)
        request.check(gallery)
        if paths:
            _enrol_from(paths, _gather(name, paths, options, colour, data), request, gallery)
        elif camera is not None:
            _enrol_at(camera, request, gallery)
    if known and (given or expires):
        note_unused_consent(known.name)


def _enrol_from(
    paths: Sequence[str], gathering: "FaceCollector", request: "EnrolmentRequest", gallery: "Gallery"
) -> None:
    try:
        enrolment = request.enrol(gallery, gathering.usable_faces())
    except InputError as error:
        raise InputError(f"{_listed(paths)}: {error}") from error
    report(enrolment, gathering)
    point_out_doubles(gallery, [enrolment])


def _enrol_at(camera: str, request: "EnrolmentRequest", gallery: "Gallery") -> None:
    from transom.cli.posing import pose_at
    from transom.local_api import local_api

    name, consent = request.name, request.consent
    application = {"camera": camera, "look": request.look}
    if request.person_id:
        application |= {"person_id": request.person_id}
    elif consent:
        application |= {"name": name, "consent": consent.text, "expires_at": consent.expires_at.isoformat()}
    with local_api(gallery) as call:
        enrolled = pose_at(call, application, name)
    person, look = enrolled.person, enrolled.look
    out.print(summary(person.name, person.consent, look, f"{look.frames} frames kept"))
    for other in enrolled.same_face_as:
        warn_of_double(name, other)


def _gather(
    name: str, paths: Sequence[str], options: ReadOptions, colour: bool | None, data: Path
) -> "FaceCollector":
    from transom.configuration import agent_settings
    from transom.faces import Detector
    from transom.gathering import FaceCollector
    from transom_agent.sources.opening import is_sensor, open_source

    gathering = FaceCollector(Detector())
    on_frame = heartbeat(name, gathering)
    for path in paths:
        if is_sensor(path):
            settings = agent_settings(data, colour=colour)
            with open_source(path, replace(options, colour=settings.sends_colour(live=True))) as sensor:
                gathering.pose_for(sensor, settings, _prompt)
        else:
            gathering.read(Path(path), replace(options, colour=colour is not False), on_frame)
        if gathering.failures:
            raise gathering.failures[0]
    return gathering


def _listed(paths: Sequence[str]) -> str:
    return paths[0] + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")


def _prompt(pose: str) -> None:
    err.print("Look at the camera." if pose == "front" else f"Turn your head a little: {pose}.")
