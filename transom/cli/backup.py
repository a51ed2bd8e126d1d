"""`transom backup` and `transom restore`."""

from pathlib import Path
from typing import Annotated

import typer

from transom.cli.gallery import open_gallery
from transom.cli.options import DEFAULT_DATA, Data
from transom.cli.terminal import err, out, progress

commands = typer.Typer()


@commands.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file.")], data: Data = DEFAULT_DATA) -> None:
    """Copy the gallery and the server's key into one file. The server may be running."""
    from transom_server.storage.backup import back_up

    with open_gallery(data) as gallery:
        back_up(gallery, file, progress)
    out.print(f"Wrote {file}. It holds faces and the server's key, and `transom forget` cannot reach it.")


@commands.command()
def restore(
    file: Annotated[Path, typer.Argument(help="Made by `transom backup`.")], data: Data = DEFAULT_DATA
) -> None:
    """Add whatever a backup has and the gallery lacks, except what was erased or revoked since."""
    from transom.configuration import server_settings
    from transom_server.storage import restore

    with open_gallery(data) as gallery:
        restored = restore.restore(gallery, file, server_settings(data).privacy, progress)
    out.print(
        f"Restored people: {len(restored.person_ids)}, cameras: {len(restored.cameras)}, "
        f"tokens: {restored.tokens}, visits: {restored.visits}. What the gallery had already is unchanged."
    )
    if restored.people_withheld:
        out.print(f"People left out, having been erased or expired since: {restored.people_withheld}.")
    for name in restored.names_taken:
        out.print(f"Left out {name}: that name has been enrolled anew.")
    for key in restored.keys_differing:
        err.print(
            f"warning: {key} is not the backup's key, which the backup's cameras expect. "
            "To use that one: stop the server, move this file away, and restore again"
        )
