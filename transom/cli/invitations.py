"""`transom invitations`."""

from typing import TYPE_CHECKING, Annotated

import typer

from transom.cli.consent_options import AllConsented, ConsentSheet, consents_given, heed_withdrawals
from transom.cli.options import (
    CONSENT_HELP,
    DEFAULT_DATA,
    Data,
    Expires,
    Json,
    Names,
    has_sub_command,
    open_site,
)
from transom.cli.terminal import Batch, local_day, out, print_list, progress
from transom_protocol.errors import InputError, UsageError

if TYPE_CHECKING:
    from transom_server.storage.invitations import Invitation

commands, invitations = typer.Typer(), typer.Typer()
commands.add_typer(invitations, name="invitations")


@invitations.callback(invoke_without_command=True)
def list_invitations(context: typer.Context, as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """Show how far enrolling at the door has come; or record consent, invite and approve."""
    if has_sub_command(context):
        return
    with open_site(data) as site:
        recorded = site.invitations.all()
    _print(recorded, "No one without a face has a consent on record.", as_json=as_json)


@invitations.command("consent")
def record_consent(
    names: Names = None,
    consent: Annotated[str | None, typer.Option(metavar="TEXT", help=CONSENT_HELP)] = None,
    expires: Expires = None,
    consent_csv: ConsentSheet = None,
    all_consented: AllConsented = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Record the consent of people on the roster who have no face yet: those named, or those in a sheet."""
    from transom_protocol.names import folded, quoted

    if not (names or consent_csv):
        raise UsageError("name who consented, or pass --consent-csv FILE")
    consent_of, rows = consents_given(consent, expires, consent_csv, all_consented)
    batch, recorded = Batch(), 0
    with open_site(data) as site:
        heed_withdrawals(site, rows)
        enrolled = {folded(one.name) for one in (() if names else site.people()) if one.consent}
        wanted = names or [row.name for row in rows if folded(row.name) not in enrolled]
        for name in progress(wanted, "Recording"):
            try:
                given = consent_of(name)
                site.invitations.record_consent(name, consent=given.text, expires=given.expires_at)
                recorded += 1
            except InputError as error:
                batch.fail(InputError(f"left out {quoted(name)}: {error}"))
    out.print(f"Recorded the consent of {recorded} of {len(wanted)}.")
    batch.finish()


@invitations.command()
def add(
    names: Names = None,
    everyone: Annotated[
        bool, typer.Option("--all", help="All with a consent, no face and no invitation.")
    ] = False,
    until: Annotated[
        str | None, typer.Option(metavar="WHEN", help="YYYY-MM-DD, or a term such as 2w.", show_default="30d")
    ] = None,
    days: Annotated[int, typer.Option(help="On how many different days one face must come.")] = 3,
    approval: Annotated[bool, typer.Option("--approval", help="Enrol no one before `approve`.")] = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Invite people to enrol at the door, with their badge."""
    if bool(names) == everyone:
        raise UsageError("either name whom to invite, or pass --all")
    with open_site(data) as site:
        if names:
            invited = site.invitations.invite(*names, until=until, days=days, approval=approval)
        else:
            invited = site.invitations.invite_all(until=until, days=days, approval=approval)
    _print(invited, "There is no one to invite.")


@invitations.command()
def approve(name: str, data: Data = DEFAULT_DATA) -> None:
    """Enrol someone from the faces that came with their badge. The console shows those."""
    with open_site(data) as site:
        out.print(f"Enrolled {site.invitations.approve(name).name}.")


@invitations.command()
def reject(name: str, data: Data = DEFAULT_DATA) -> None:
    """Delete the faces kept so far. The invitation goes on."""
    with open_site(data) as site:
        out.print(f"Deleted the faces that came with the badge of {site.invitations.reject(name).name}.")


@invitations.command()
def end(
    name: str,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="They take their consent back too.")] = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """End an invitation, and delete its faces."""
    with open_site(data) as site:
        name = (site.invitations.withdraw_consent if withdraw else site.invitations.end)(name).name
    out.print(f"{name} is not invited{', and has no consent on record' * withdraw}.")


def _print(recorded: list["Invitation"], if_none: str, *, as_json: bool = False) -> None:
    headings = "Name", "State", "Until", "Days", "Visits", "Notes"
    if_none += " See `transom invitations consent --help`."
    print_list(as_json, recorded, headings, map(_row, recorded), if_none=if_none)


def _row(one: "Invitation") -> tuple[str, ...]:
    notes = {
        "has no badge": not one.has_badge,
        "needs approval": one.needs_approval and not one.has_enough,
        "other faces came with the badge": one.days_lost,
        f"last time, {one.explanation}": one.setback,
    }
    until, days = (
        (local_day(one.ends_at), f"{one.days_seen} of {one.days_needed}") if one.ends_at else ("", "")
    )
    visits = ", ".join(f"{visit.seen_at.astimezone():%m-%d %H:%M} {visit.camera}" for visit in one.visits)
    return one.name, one.state.replace("_", " "), until, days, visits, "; ".join(filter(notes.get, notes))
