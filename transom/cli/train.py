"""`transom train`: remakes the models that ship in the package."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from transom.cli.options import HeadModelPath
from transom.cli.terminal import print_table, progress
from transom_protocol.errors import UsageError

commands = typer.Typer()
train = typer.Typer(help="Remake a shipped model from simulation alone.", no_args_is_help=True)
commands.add_typer(train, name="train")

Out = Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.")]
Cache = Annotated[
    Path,
    typer.Option(help="A folder for the simulated examples and checkpoints, so that a stopped run resumes."),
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
    people: Count = 16_000,
    epochs: Count = 40,
    seed: int = 21,
) -> None:
    """The agent's head finder."""
    _require_torch()
    from transom_lab.simulator.head_model import load_head_model
    from transom_lab.training.dataset import simulate
    from transom_lab.training.finder_data import finder_patches
    from transom_lab.training.finder_network import train_finder

    data = simulate(load_head_model(head_model), cache / "finder", finder_patches, people, seed)
    checkpoint = cache / f"finder-{people}-{epochs}-{seed}.pt"
    train_finder(data, epochs, seed, checkpoint, out, _recipe("finder", people, epochs, seed))


@train.command()
def shape(
    out: Out,
    head_model: HeadModelPath,
    cache: Cache,
    people: Annotated[int, typer.Option(min=1000)] = 75_000,
    epochs: Count = 9,
    seed: int = 40,
) -> None:
    """The server's shape expert."""
    _require_torch()
    from transom_lab.simulator.head_model import load_head_model
    from transom_lab.training.dataset import simulate
    from transom_lab.training.shape_data import shape_examples
    from transom_lab.training.shape_fitting import train_shape

    data = simulate(load_head_model(head_model), cache / "shape", shape_examples, people, seed)
    checkpoint = cache / f"shape-{people}-{epochs}-{seed}.pt"
    train_shape(data, epochs, seed, checkpoint, out, _recipe("shape", people, epochs, seed))


@train.command()
def regions(out: Out, head_model: HeadModelPath, cache: Cache, people: Count = 1000, seed: int = 3) -> None:
    """The region experts of `fused`."""
    import numpy as np

    from transom_lab.simulator.head_model import load_head_model
    from transom_lab.training.dataset import simulate
    from transom_lab.training.regions import fit_regions, region_examples

    data = simulate(load_head_model(head_model), cache / "regions", region_examples, people, seed)
    np.savez(out, allow_pickle=False, **fit_regions(data)._asdict())


@train.command()
def calibration(
    out: Out,
    head_model: HeadModelPath,
    cache: Cache,
    real: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Real people, as for `evaluate`, to set the margins. Repeat it."),
    ] = None,
    sites: Annotated[int, typer.Option(min=100, help="In the dark. An eighth as many more are lit.")] = 480,
    seed: int = 60,
) -> None:
    """How the experts' traits become evidence. It needs the colour model."""
    import msgspec

    from transom.cli.data_sets import FolderReader
    from transom_agent.sources.options import ReadOptions
    from transom_lab.evaluation.labels import Sorting
    from transom_lab.simulator.head_model import load_head_model
    from transom_lab.training import calibration as fitting
    from transom_lab.training.real_sites import halves
    from transom_lab.training.sites import simulated_sites
    from transom_server.recognition.evidence.methods import SHAPE, method_named
    from transom_server.recognition.pictures.weights import VARIABLE, model_folder

    if not (folder := model_folder()):
        raise UsageError(f"the colour model is calibrated too: name its folder in {VARIABLE}")
    model, experts = load_head_model(head_model), method_named("fused", folder).experts
    readers = {each: FolderReader(ReadOptions(infrared=any(each.rglob("*_ir.*")))) for each in real or ()}
    sets = [reader.read(each, Sorting(), progress).samples for each, reader in readers.items()]
    dark = simulated_sites(model, cache, [SHAPE], sites, seed)
    lit = simulated_sites(model, cache, experts, sites // 8, seed + 1)
    models = fitting.fit_models(dark, lit, seed)
    if sets:
        first, second = halves(sets, experts, seed)
        models = fitting.fit_margins(models, dark, lit, first, seed)
        rows = fitting.report(models, second, seed)
        print_table(
            ("The other half, with", "Recognised", "Strangers named"),
            ((name, f"{own:.1%}", f"{other:.2%}") for name, own, other in rows),
        )
    recipe = [f"transom train calibration --sites {sites} --seed {seed}", *(each.name for each in real or ())]
    models = msgspec.structs.replace(models, recipe=" --real ".join(recipe))
    out.write_bytes(msgspec.json.format(msgspec.json.encode(models)))


def _recipe(model: str, people: int, epochs: int, seed: int) -> str:
    return f"transom train {model} --people {people} --epochs {epochs} --seed {seed}"


def _require_torch() -> None:
    if not find_spec("torch"):
        raise UsageError("training needs torch: install Transom with its `train` extra")
