"""The `transom` command: its sub-commands, and how errors become exit codes."""

import atexit
import gc
import io
import logging
import sys
from collections import UserDict
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from transom.host import is_agent_only
from transom_protocol.errors import TransomError, UsageError

COMMANDS = (
    *("demo", "setup", "serve", "agent", "relay-off", "pair-osdp", "record", "replay", "pair", "cameras"),
    *("enroll", "import", "roster", "people", "invitations", "learning", "forget"),
    *("groups", "badges", "pins", "doors", "calendar", "visits", "detect", "identify"),
    *("doctor", "commission", "backup", "restore", "tokens", "model"),
    *("evaluate", "bench", "simulate", "train"),
)
MODULES = {
    "relay-off": "agent",
    "pair-osdp": "agent",
    "pair": "cameras",
    "import": "importing",
    "detect": "inspect",
    "identify": "inspect",
    "restore": "backup",
}
"""Of the commands that are not in a module of their own name."""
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


class _LoadedOnUse(UserDict[str, Any]):
    def __getitem__(self, name: str) -> Any:
        if self.data[name] is None:
            module = import_module(f"transom.cli.{MODULES.get(name, name)}")
            self.data |= typer.main.get_group(module.commands).commands
        return self.data[name]


class _Commands(TyperGroup):
    """Imports and builds only the command that is run."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = _LoadedOnUse(dict.fromkeys(COMMANDS))


app = typer.Typer(
    cls=_Commands,
    help="Face recognition at doorways from commodity depth cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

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
