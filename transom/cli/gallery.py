"""What the commands that work on the gallery share."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from transom_protocol.errors import UsageError

if TYPE_CHECKING:
    from transom_server.storage.gallery import Gallery


def open_gallery(data: Path, *, create: bool = False) -> "Gallery":
    from transom import configuration  # Slow to import, and `--help` has no use for it.

    return configuration.open_gallery(data, create=create)


def hands_over(context: typer.Context) -> bool:
    """Whether a sub-command follows. Options before it would be passed over, so they are refused."""
    sources = (context.get_parameter_source(name) for name in context.params)
    if context.invoked_subcommand and any(source and source.name == "COMMANDLINE" for source in sources):
        raise UsageError(f"put the options after `{context.info_name} {context.invoked_subcommand}`")
    return context.invoked_subcommand is not None
