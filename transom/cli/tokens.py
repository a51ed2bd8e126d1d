"""`transom tokens`: who may use the HTTP API and the console."""

from typing import Annotated

import typer

from transom.cli.options import DEFAULT_DATA, Data, Json, has_sub_command, open_site
from transom.cli.terminal import err, local_day, out, print_list

commands = typer.Typer()
tokens = typer.Typer()
commands.add_typer(tokens, name="tokens")


@tokens.callback(invoke_without_command=True)
def list_tokens(context: typer.Context, as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """List, create or revoke tokens for the HTTP API and the console."""
    if has_sub_command(context):
        return
    with open_site(data) as site:
        found, name_of = site.tokens.all(), {door.id: door.name for door in site.access.doors()}
    rows = (
        (
            each.name,
            each.role,
            local_day(each.created_at),
            local_day(each.revoked_at) if each.revoked_at else "",
            each.id,
            ", ".join(name_of[one] for one in each.door_ids if one in name_of),
        )
        for each in found
    )
    print_list(as_json, found, ("Name", "Role", "Created", "Revoked", "Id", "Doors"), rows)


@tokens.command()
def create(
    name: str,
    admin: Annotated[bool, typer.Option("--admin", help="May do everything.")] = False,
    role: Annotated[
        str | None, typer.Option(help="operator, who opens doors; or enroller, who enrols and issues badges.")
    ] = None,
    doors: Annotated[
        list[str] | None, typer.Option("--door", metavar="DOOR", help="An operator's. May be repeated.")
    ] = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Print a new token. It is read-only unless --admin or a role is given."""
    with open_site(data, create=True) as site:
        out.print(site.tokens.create(name, admin=admin, role=role, doors=doors or ()))
    err.print(f"Keep this {'admin' if admin else role or 'read-only'} token now: it cannot be shown again.")


@tokens.command()
def revoke(name: str, data: Data = DEFAULT_DATA) -> None:
    """Make a token useless, at once and on every server."""
    with open_site(data) as site:
        site.tokens.revoke(name)
    out.print(f"Revoked {name}.")
