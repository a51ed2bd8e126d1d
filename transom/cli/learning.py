"""`transom learning`."""

from typing import Annotated

import typer

from transom.cli.options import CONSENT_HELP, DEFAULT_DATA, Data, Json, has_sub_command, open_site
from transom.cli.terminal import Batch, local_day, out, print_list

commands, learning = typer.Typer(), typer.Typer()
commands.add_typer(learning, name="learning")


@learning.callback(invoke_without_command=True)
def list_learning(context: typer.Context, as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """List whose looks keep up with their face, and what was learned; or allow or end that."""
    if has_sub_command(context):
        return
    with open_site(data) as site:
        found = [
            (
                one.name,
                one.learning,
                {look.name: local_day(look.enrolled_at) for look in one.looks if look.learned},
            )
            for one in site.people()
            if one.learning
        ]
    rows = (
        (name, consent, ", ".join(f"{look} ({day})" for look, day in looks.items()))
        for name, consent, looks in found
    )
    print_list(
        as_json,
        ({"name": name, "consent": consent, "looks": looks} for name, consent, looks in found),
        ("Name", "Consent", "Looks (refreshed)"),
        rows,
        if_none="No one has allowed it. See `transom learning allow --help`.",
    )


@learning.command()
def allow(
    names: list[str],
    consent: Annotated[str, typer.Option(metavar="TEXT", help=CONSENT_HELP)],
    data: Data = DEFAULT_DATA,
) -> None:
    """Record that they let visits with their badge refresh a look."""
    batch = Batch()
    with open_site(data) as site:
        for name in names:
            with batch.attempt():
                out.print(f"The looks of {site.allow_learning(name, consent=consent).name} will keep up.")
    batch.finish()


@learning.command()
def end(name: str, data: Data = DEFAULT_DATA) -> None:
    """Record that they no longer do, and delete what was learned."""
    with open_site(data) as site:
        out.print(f"{site.end_learning(name).name} has no learned look, and will get none.")
