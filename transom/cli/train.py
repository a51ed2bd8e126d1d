"""`transom train`: remakes the models that ship in the package."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from transom.cli.options import HeadModelPath
from transom_protocol.errors import UsageError

commands = typer.Typer()
train = typer.Typer(help="Remake a shipped model from simulation alone.", no_args_is_help=True)
commands.add_typer(train, name="train")

Out = Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.")]
Cache = Annotated[
    Path, typer.Option(help="A folder for the simulated examples, so that a stopped run resumes.")
]
Count = Annotated[int, typer.Option(min=1)]


@train.command()
def generic_face(out: Out, head_model: HeadModelPath) -> None:
    """The face that the gate aligns crops to."""
    import numpy as np

    from transom_lab.simulator.head_model import load_head_model
    from transom_lab.training.generic_face import mean_face_chart

    np.save(out, mean_face_chart(load_head_model(head_model)))


@train.command()
def finder(
    out: Out, head_model: HeadModelPath, cache: Cache, people: Count = 3000, epochs: Count = 10, seed: int = 1
) -> None:
    """The agent's head finder."""
    _require_torch()
    from transom_lab.simulator.head_model import load_head_model
    from transom_lab.training.dataset import simulate
    from transom_lab.training.finder_data import finder_patches
    from transom_lab.training.finder_network import train_finder

    data = simulate(load_head_model(head_model), cache / "finder", finder_patches, people, seed)
    train_finder(
        data, epochs, seed, out, f"transom train finder --people {people} --epochs {epochs} --seed {seed}"
    )


@train.command()
def shape(
    out: Out,
    head_model: HeadModelPath,
    cache: Cache,
    people: Annotated[int, typer.Option(min=1000)] = 125_000,
    epochs: Count = 6,
    seed: int = 2,
) -> None:
    """The server's shape expert."""
    _require_torch()
    from transom_lab.simulator.head_model import load_head_model
    from transom_lab.training.dataset import simulate
    from transom_lab.training.shape_fitting import train_shape

    examples = partial(simulate, load_head_model(head_model), cache / "shape")
    recipe = f"transom train shape --people {people} --epochs {epochs} --seed {seed}"
    train_shape(examples, people, epochs, seed, out, recipe)


@train.command()
def regions(out: Out, head_model: HeadModelPath, cache: Cache, people: Count = 1000, seed: int = 3) -> None:
    """The region experts of `fused`."""
    import numpy as np

    from transom_lab.simulator.head_model import load_head_model
    from transom_lab.training.dataset import simulate
    from transom_lab.training.regions import fit_regions, region_examples

    data = simulate(load_head_model(head_model), cache / "regions", region_examples, people, seed)
    np.savez(out, allow_pickle=False, **fit_regions(data)._asdict())


def _require_torch() -> None:
    if not (find_spec("torch") and find_spec("onnx")):
        raise UsageError("training needs torch and onnx: install Transom with its `train` extra")
