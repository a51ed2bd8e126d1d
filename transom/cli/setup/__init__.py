"""`transom setup`: from a plugged-in camera to an opened door."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from transom.cli.options import CONSENT_HELP, DEFAULT_DATA
from transom_protocol.errors import UsageError

commands = typer.Typer()

SIMULATED_DATA = DEFAULT_DATA.with_name("transom-simulated")


@commands.command()
def setup(
    simulated: Annotated[
        bool, typer.Option("--simulated", help="Try it with a simulated camera, reader, lock and person.")
    ] = False,
    source: Annotated[
        str | None, typer.Option(help="The camera, as `transom agent` names it.", show_default="that on USB")
    ] = None,
    turn: Annotated[
        int | None, typer.Option(metavar="DEGREES", help="The clockwise turn that stands people upright.")
    ] = None,
    relay_pin: Annotated[
        int | None, typer.Option(metavar="GPIO", help="The BCM number of the lock's relay.")
    ] = None,
    active_high: Annotated[
        bool | None, typer.Option("--active-high/--active-low", help="Which level turns the relay on.")
    ] = None,
    reader: Annotated[
        str | None, typer.Option(metavar="PORT", help="The OSDP reader's, or `find` to try each USB port.")
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="KEY@HOST:PORT", help="Use that server, and run none here.")
    ] = None,
    door: Annotated[
        str | None, typer.Option(metavar="NAME", help="For a new camera.", show_default="front door")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Whom to enrol, and allow at the door.")] = None,
    consent: Annotated[str | None, typer.Option(metavar="TEXT", help=CONSENT_HELP)] = None,
    badge: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Theirs.", show_default="read at the reader")
    ] = None,
    face_alone: Annotated[
        bool, typer.Option("--face-alone", help="Open with no badge. A twin or a sculpted mask may pass.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace settings and services that differ, unasked.")
    ] = False,
    data: Annotated[
        Path | None, typer.Option(help="Keep everything in this folder, and install no services.")
    ] = None,
) -> None:
    """Find the camera and the reader, write the settings, enrol someone and open the door.

    Run as root, it installs the services too. It can be run again, and asks before it replaces anything.
    """
    from transom.cli.setup.dialogue import Dialogue, Wishes
    from transom.cli.setup.steps import set_up
    from transom.host import is_agent_only
    from transom.host.services import Services

    # What is set up must work without this shell's variables, and must not reach a database that they name.
    for variable in [each for each in os.environ if each.startswith(("TRANSOM_SERVER_", "TRANSOM_AGENT_"))]:
        del os.environ[variable]
    wishes = Wishes(
        source, turn, relay_pin, active_high, reader, server, door, name, consent, badge, face_alone
    )
    dialogue = Dialogue(is_heard=sys.stdin.isatty() and not simulated, overwrites=overwrite)
    if simulated:
        if is_agent_only():
            raise UsageError("--simulated needs the full install, and this one is agent-only")
        from transom.cli.setup.simulated import set_up_simulated

        set_up_simulated(data or SIMULATED_DATA, wishes, dialogue)
    elif os.geteuid() == 0 and not data:
        set_up(Services(), wishes, dialogue)
    else:
        from transom.cli.setup.hosts import OneFolder

        with OneFolder(data or Path(os.environ.get("TRANSOM_DATA") or DEFAULT_DATA)) as host:
            set_up(host, wishes, dialogue)
