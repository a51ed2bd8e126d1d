"""Many people's consent, as a command is given it: one text for all, or a sheet."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from transom.cli.terminal import out
from transom_protocol.errors import InputError, UsageError

if TYPE_CHECKING:
    from transom.cli.consent_sheet import Row
    from transom.site import Site
    from transom_server.storage.consent import Consent

ConsentSheet = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Columns name, consented (yes, or a date), consent (a reference) and expires."
    ),
]
AllConsented = Annotated[
    bool,
    typer.Option(
        "--all-consented", help="Everyone in the sheet consented, though it has no column that says so."
    ),
]


def consents_given(
    text: str | None, expires: str | None, file: Path | None, all_consented: bool
) -> tuple[Callable[[str], "Consent"], list["Row"]]:
    """A name's consent, and the sheet's rows. The options stand in for what a row leaves out."""
    from transom.cli.consent_sheet import read_sheet
    from transom.consent import consent_from, expiry_from
    from transom_protocol.names import folded
    from transom_server.storage.consent import Consent

    if file is None:
        if text is None:
            raise UsageError("no one is enrolled without consent: pass --consent TEXT or --consent-csv FILE")
        for_all = consent_from(text, expires)
        return (lambda _: for_all), []
    rows, expires_at = read_sheet(file), expiry_from(expires)
    if not all_consented and not any(row.answers for row in rows.values()):
        raise UsageError(
            f"{file}: does not say who consented. Add a column `consented`, with yes or the date of signing; "
            "or, if everyone in it did, pass --all-consented"
        )

    def from_sheet(name: str) -> Consent:
        if not (row := rows.get(folded(name))):
            raise InputError(f"not in {file}")
        if doubt := row.doubt:
            raise InputError(f"{file}, line {row.line}, gives no consent: {doubt}")
        return Consent.given(
            row.record(text or f"{file.name}, line {row.line}"), row.expires_at or expires_at
        )

    return from_sheet, list(rows.values())


def heed_withdrawals(site: "Site", rows: list["Row"]) -> None:
    for row in rows:
        if not (row.has_withdrawn and (one := site.gallery.people.find(row.name))):
            continue
        if one.consent and not one.has_expired:
            site.withdraw_consent(one.name, f"line {row.line} of a consent sheet")
            out.print(f"{one.name} has withdrawn, and is no longer recognised; see `transom forget`.")
        elif site.gallery.invitations.find(one.id):
            site.invitations.withdraw_consent(one.name)
            out.print(f"{one.name} has withdrawn, and cannot enrol at a door.")
