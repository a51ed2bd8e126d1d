"""The options that record a consent."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from transom.expiry import parse_expiry
from transom_protocol.errors import InputError, UsageError

if TYPE_CHECKING:
    from transom_server.storage.consent import Consent

CONSENT_HELP = "How consent was given, such as the reference of a signed form."

ConsentText = Annotated[str, typer.Option("--consent", metavar="TEXT", help=CONSENT_HELP)]
ConsentIfNew = Annotated[
    str | None, typer.Option("--consent", metavar="TEXT", help=f"For someone new. {CONSENT_HELP}")
]
Expires = Annotated[
    str | None,
    typer.Option(
        "--expires",
        metavar="WHEN",
        help="When consent ends: YYYY-MM-DD, or a term such as 90d.",
        show_default="1y",
    ),
]


def expiry_from(expires: str | None) -> datetime | None:
    try:
        return None if expires is None else parse_expiry(expires)
    except InputError as error:
        raise UsageError(f"--expires: {error}") from error


def consent_from(text: str, expires: str | None) -> "Consent":
    from transom_server.storage.consent import Consent

    try:
        return Consent.given(text, expiry_from(expires))
    except InputError as error:
        raise UsageError(str(error)) from error


def local_day(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d}"
