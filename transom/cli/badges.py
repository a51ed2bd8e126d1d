"""`transom badges`."""

from typing import Annotated

import msgspec
import typer

from transom.cli.options import DEFAULT_DATA, Data, Json, has_sub_command, open_site
from transom.cli.terminal import err, local_day, out, print_json, print_table

commands, badges = typer.Typer(), typer.Typer()
commands.add_typer(badges, name="badges")

Number = Annotated[str, typer.Argument(help="Such as 12:34567 (facility and card), 8812345 or 0x04A2B3C4.")]


@badges.callback(invoke_without_command=True)
def list_badges(
    context: typer.Context,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person's.")] = None,
    as_json: Json = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """List who holds which badge; or issue or revoke one."""
    if has_sub_command(context):
        return
    with open_site(data) as site:
        issued = site.access.badges(person)
        name_of = {one.id: one.name for one in site.people()}
    issued = [badge for badge in issued if badge.person_id in name_of]
    if as_json:
        for badge in issued:
            print_json(msgspec.to_builtins(badge) | {"person": name_of[badge.person_id]})
    elif issued:
        rows = ((badge.number, local_day(badge.issued_at), name_of[badge.person_id]) for badge in issued)
        print_table(("Badge", "Issued", "Holder"), rows)
    else:
        err.print("No badge is issued. See `transom badges issue --help`.")


@badges.command()
def issue(name: str, number: Number, data: Data = DEFAULT_DATA) -> None:
    """Give someone a badge."""
    with open_site(data) as site:
        out.print(f"{name} holds the badge {site.access.issue_badge(name, number).number}.")


@badges.command()
def revoke(number: Number, data: Data = DEFAULT_DATA) -> None:
    """Make a badge no one's, also on a running server."""
    with open_site(data) as site:
        out.print(f"Revoked the badge {site.access.revoke_badge(number).number}.")
