"""`transom pins`."""

import sys

import typer

from transom.cli.options import DEFAULT_DATA, Data, Json, has_sub_command, open_site
from transom.cli.terminal import out, print_list

commands, pins = typer.Typer(), typer.Typer()
commands.add_typer(pins, name="pins")


@pins.callback(invoke_without_command=True)
def list_holders(context: typer.Context, as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """List who has a PIN; or set or clear one."""
    if has_sub_command(context):
        return
    with open_site(data) as site:
        holders = [person for person in site.people() if person.has_pin]
    records = ({"person": person.name, "person_id": person.id} for person in holders)
    print_list(as_json, records, ("Has a PIN",), ((person.name,) for person in holders))


@pins.command("set")
def set_pin(name: str, data: Data = DEFAULT_DATA) -> None:
    """Give someone a PIN of 4 to 12 digits. It is asked for or read from stdin, so no history keeps it."""
    with open_site(data) as site:
        name = site.gallery.people.named(name).name
        if sys.stdin.isatty():
            pin = typer.prompt("PIN", hide_input=True, confirmation_prompt=True, err=True)
        else:
            pin = sys.stdin.readline(100)
        site.access.set_pin(name, pin.strip())
    out.print(f"{name} has a new PIN.")


@pins.command()
def clear(name: str, data: Data = DEFAULT_DATA) -> None:
    """Take someone's PIN away."""
    with open_site(data) as site:
        out.print(f"{site.access.clear_pin(name).name} has no PIN.")
