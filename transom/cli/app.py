"""The `transom` command: its sub-commands, and how errors become exit codes."""

import atexit
import gc
import io
import logging
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from transom.host import is_agent_only
from transom_protocol.errors import TransomError, UsageError

COMMAND_MODULES = (
    "demo",
    "setup",
    "serve",
    "agent",
    "record",
    "replay",
    "cameras",
    "enroll",
    "importing",
    "roster",
    "people",
    "invitations",
    "learning",
    "forget",
    "groups",
    "badges",
    "pins",
    "doors",
    "calendar",
    "visits",
    "inspect",
    "doctor",
    "commission",
    "backup",
    "tokens",
    "model",
    "evaluate",
    "bench",
    "simulate",
    "train",
)
AGENT_COMMANDS = (
    "setup",
    "agent",
    "record",
    "replay",
    "pair",
    "pair-osdp",
    "doctor",
    "commission",
    "relay-off",
)
NEW_OBJECTS_PER_COLLECTION = 50_000

app = typer.Typer(
    help="Face recognition at doorways from commodity depth cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for name in COMMAND_MODULES:
    app.add_typer(import_module(f"transom.cli.{name}").commands)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"transom {version('transom')}")
        raise typer.Exit


Version = Annotated[
    bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
]


@app.callback()
def refuse_what_is_not_installed(context: typer.Context, _: Version = False) -> None:
    if context.invoked_subcommand not in AGENT_COMMANDS and is_agent_only():
        raise UsageError(
            f"this is an agent-only install, with {', '.join(AGENT_COMMANDS)}; "
            f"run `transom {context.invoked_subcommand}` on the server's host"
        )


def main() -> None:
    # Searching newly loaded libraries for cycles, and again at exit, would be a fifth of a short command.
    gc.set_threshold(NEW_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Or a name could not be printed in an ASCII locale.
    logging.basicConfig(format="%(message)s")
    for package in ("transom", "transom_agent", "transom_server", "transom_lab"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        app()
    except TransomError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
