"""What `transom enroll` and `transom import` both ask and say."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from transom.cli.consent import local_day
from transom.cli.terminal import PLAIN_PROGRESS_EVERY_S, err, out, progress
from transom_protocol.errors import InputError, UsageError

if TYPE_CHECKING:
    from transom.gathering import FaceCollector
    from transom_server.enrolment.enrol import Enrolment
    from transom_server.storage.consent import Consent
    from transom_server.storage.gallery import Gallery
    from transom_server.storage.looks import LookSummary

LookName = Annotated[
    str, typer.Option("--look", help="Which of the person's looks this is, such as glasses.")
]


def typed(text: str, what: str) -> str:
    from transom_server.storage.names import clean

    try:
        return clean(text, what)
    except InputError as error:
        raise UsageError(str(error)) from error


def heartbeat(name: str, gathering: "FaceCollector") -> Callable[[], None]:
    """Progress through frames whose number is not known beforehand."""
    reported = time.monotonic()

    def on_frame() -> None:
        nonlocal reported
        if time.monotonic() - reported > PLAIN_PROGRESS_EVERY_S:
            err.print(f"Reading {name!r}: {gathering.frames} frames so far")
            reported = time.monotonic()

    return on_frame


def report(enrolment: "Enrolment", gathering: "FaceCollector") -> None:
    person, look = enrolment.person, enrolment.look
    frames = f"{len(gathering.faces)} of {gathering.frames} frames usable, {look.frames} kept"
    out.print(summary(person.name, person.consent, look, frames))


def summary(name: str, consent: "Consent", look: "LookSummary", frames: str) -> str:
    missing = f"missing poses: {', '.join(look.missing_poses)}" if look.missing_poses else "all poses covered"
    return f"Enrolled {name} ({look.name} look) until {local_day(consent.expires_at)}: {frames}; {missing}."


def note_unused_consent(name: str) -> None:
    err.print(
        f"note: {name!r} was enrolled already, so their consent and expiry stay as they were; "
        "`transom people renew` changes them"
    )


def point_out_doubles(gallery: "Gallery", enrolments: Sequence["Enrolment"]) -> None:
    from transom_server.enrolment.enrol import doubles

    for name, other in doubles(gallery, enrolments, progress):
        warn_of_double(name, other)


def warn_of_double(name: str, other: str) -> None:
    err.print(f"warning: {name!r} seems to have the same face as {other!r}; if so, forget one")
