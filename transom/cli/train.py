"""`transom train`: remakes the models that ship in the package."""

from functools import partial
from hashlib import sha256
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
Start = Annotated[
    Path | None, typer.Option(exists=True, dir_okay=False, help="An earlier network, to train further.")
]


@train.command()
def generic_face(out: Out, head_model: HeadModelPath) -> None:
    """The face that the gate aligns crops to."""
    import numpy as np

    from transom_lab.simulator.head_model import load_head_model
    from transom_lab.training.generic_face import mean_face_chart

    np.save(out, mean_face_chart(load_head_model(head_model)))


@train.command()
def makehuman(
    out: Out, data: Annotated[Path, typer.Option(help="MakeHuman's files, such as anny's data/mpfb2.")]
) -> None:
    """The simulator's second head model."""
    from transom_lab.training.makehuman import bake_makehuman

    bake_makehuman(data, out)


@train.command()
def cover(out: Out, head_model: HeadModelPath, cache: Cache, people: Count = 4000, seed: int = 4) -> None:
    """The gate's test for a mask or a scarf."""
    import numpy as np

    from transom_lab.simulator.head_model import load_head_model
    from transom_lab.training.dataset import simulate
    from transom_lab.training.gate import cover_examples, fit_cover

    data = simulate(load_head_model(head_model), cache / "cover", cover_examples, people, seed)
    np.savez(out, allow_pickle=False, **fit_cover(data, seed)._asdict())


@train.command()
def size(out: Out, head_model: HeadModelPath, cache: Cache, people: Count = 10_000, seed: int = 5) -> None:
    """The gate's measure of a head's size."""
    import numpy as np

    from transom_lab.simulator.head_model import load_head_model
    from transom_lab.training.dataset import simulate
    from transom_lab.training.gate import fit_size, size_examples

    data = simulate(load_head_model(head_model), cache / "size", size_examples, people, seed)
    np.savez(out, allow_pickle=False, **fit_size(data, seed)._asdict())


@train.command()
def finder(
    out: Out,
    head_model: HeadModelPath,
    cache: Cache,
    start: Start = None,
    people: Count = 3000,
    epochs: Count = 6,
    seed: int = 21,
) -> None:
    """The agent's head finder."""
    _require_torch()
    from transom_lab.simulator.head_model import load_head_model
    from transom_lab.training.dataset import simulate
    from transom_lab.training.finder_data import finder_patches
    from transom_lab.training.finder_network import train_finder

    data = simulate(load_head_model(head_model), cache / "finder", finder_patches, people, seed)
    train_finder(data, epochs, seed, start, out, _recipe("finder", people, epochs, seed, start))


@train.command()
def shape(
    out: Out,
    head_model: HeadModelPath,
    cache: Cache,
    start: Start = None,
    people: Annotated[int, typer.Option(min=1000)] = 75_000,
    epochs: Count = 3,
    seed: int = 40,
) -> None:
    """The server's shape expert."""
    _require_torch()
    from transom_lab.simulator.head_model import load_head_model
    from transom_lab.training.dataset import simulate
    from transom_lab.training.shape_fitting import train_shape

    examples = partial(simulate, load_head_model(head_model), cache / "shape")
    train_shape(examples, people, epochs, seed, start, out, _recipe("shape", people, epochs, seed, start))


@train.command()
def regions(out: Out, head_model: HeadModelPath, cache: Cache, people: Count = 1000, seed: int = 3) -> None:
    """The region experts of `fused`."""
    import numpy as np

    from transom_lab.simulator.head_model import load_head_model
    from transom_lab.training.dataset import simulate
    from transom_lab.training.regions import fit_regions, region_examples

    data = simulate(load_head_model(head_model), cache / "regions", region_examples, people, seed)
    np.savez(out, allow_pickle=False, **fit_regions(data)._asdict())


def _recipe(model: str, people: int, epochs: int, seed: int, start: Path | None) -> str:
    continued = f" --start SHA256:{sha256(start.read_bytes()).hexdigest()[:12]}" if start else ""
    return f"transom train {model} --people {people} --epochs {epochs} --seed {seed}{continued}"


def _require_torch() -> None:
    if not find_spec("torch"):
        raise UsageError("training needs torch: install Transom with its `train` extra")
