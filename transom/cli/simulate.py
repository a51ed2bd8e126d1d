"""`transom simulate`: depth frames of people who do not exist."""

from pathlib import Path
from typing import Annotated

import typer

from transom.cli.options import HeadModelPath
from transom.cli.terminal import out, progress
from transom_protocol.errors import UsageError

commands = typer.Typer()
simulate = typer.Typer(help="Write simulated recordings, labelled as such.", no_args_is_help=True)
commands.add_typer(simulate, name="simulate")

Folder = Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same frames.")]


@simulate.command()
def sets(
    folder: Folder,
    head_model: HeadModelPath,
    people: Annotated[int, typer.Option(min=1)] = 18,
    frames: Annotated[int, typer.Option(min=1, help="For each person in each set.")] = 43,
    seed: Seed = 2015,
) -> None:
    """The first paper's six sets, for `transom evaluate`."""
    from transom_lab.paper_sets import SETS, write_paper_sets
    from transom_lab.simulator.head_model import load_head_model

    write_paper_sets(load_head_model(head_model), _empty(folder), people, frames, seed, progress)
    out.print(f"Wrote {people * len(SETS) * frames} simulated frames to {folder}.")


@simulate.command()
def demo(folder: Folder, head_model: HeadModelPath, seed: Seed = 1) -> None:
    """The recordings that `transom demo` plays."""
    from transom_lab.demo_recordings import write_demo_recordings
    from transom_lab.simulator.head_model import load_head_model

    write_demo_recordings(load_head_model(head_model), _empty(folder), seed)
    out.print(f"Wrote the demo's simulated recordings to {folder}.")


def _empty(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise UsageError(f"{folder}: is not empty; simulated frames go in a folder of their own")
    except OSError as error:
        raise UsageError(f"{folder}: cannot be used as a folder: {error.strerror}") from error
    return folder
