"""`transom badges`."""

from typing import Annotated

import typer

from transom.cli.options import DEFAULT_DATA, Data, FirstDay, Json, LastDay, has_sub_command, open_site
from transom.cli.terminal import err, local_day, out, print_list
from transom_protocol.errors import UsageError

commands, badges = typer.Typer(), typer.Typer()
commands.add_typer(badges, name="badges")

NUMBER_HELP = "Such as 12:34567 (facility and card), 8812345 or 04:A2:B3:C4."


@badges.callback(invoke_without_command=True)
def list_badges(
    context: typer.Context,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person's.")] = None,
    revoked: Annotated[bool, typer.Option("--revoked", help="Those that were revoked.")] = False,
    as_json: Json = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """List who holds which badge; or issue or revoke one."""
    if has_sub_command(context):
        return
    with open_site(data) as site:
        issued = site.access.badges(person, revoked=revoked)
        name_of = {one.id: one.name for one in site.gallery.people.summaries()}
    issued = [badge for badge in issued if badge.person_id in name_of]
    print_list(
        as_json,
        (vars(one) | {"person": name_of[one.person_id]} for one in issued),
        ("Badge", "Issued", "Holder", "Days"),
        ((one.number, local_day(one.issued_at), name_of[one.person_id], str(one.days)) for one in issued),
        if_none="No badge was revoked."
        if revoked
        else "No badge is issued. See `transom badges issue --help`.",
    )


@badges.command()
def issue(
    name: str,
    number: Annotated[str | None, typer.Argument(help=NUMBER_HELP, show_default=False)] = None,
    at: Annotated[
        str | None, typer.Option(metavar="DOOR", help="In place of a number: hold the card to its reader.")
    ] = None,
    first_day: FirstDay = None,
    last_day: LastDay = None,
    api_only: Annotated[
        bool, typer.Option("--api-only", help="It is never held to a reader, so any text will do.")
    ] = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Give someone a badge, or change the days of one that they hold."""
    if (number is None) == (at is None):
        raise UsageError("give either the badge's number, or --at DOOR")
    with open_site(data) as site:
        name = site.gallery.people.named(name).name
        if at is not None:
            number = site.live.read_badge(at, prompt=err.print)
        badge = site.access.issue_badge(
            name, str(number), first_day=first_day, last_day=last_day, api_only=api_only
        )
    out.print(f"{name} holds the badge {badge.number} {badge.days}".strip() + ".")


@badges.command()
def revoke(number: Annotated[str, typer.Argument(help=NUMBER_HELP)], data: Data = DEFAULT_DATA) -> None:
    """Make a badge no one's, also on a running server."""
    with open_site(data) as site:
        out.print(f"Revoked the badge {site.access.revoke_badge(number).number}.")
