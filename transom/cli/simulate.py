"""`transom simulate`: depth frames of people who do not exist."""

from pathlib import Path
from typing import Annotated

import typer

from transom.cli.options import HeadModelPath
from transom.cli.terminal import out, print_table, progress
from transom_lab.evaluation.choices import Crowd
from transom_protocol.errors import UsageError

commands = typer.Typer()
simulate = typer.Typer(help="Simulated recordings and trials, labelled as such.", no_args_is_help=True)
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


@simulate.command()
def doors(
    head_model: HeadModelPath,
    crowd: Annotated[
        list[Crowd] | None, typer.Option(help="Who walks up; may be repeated.", show_default="adults")
    ] = None,
    enrolled: Annotated[
        list[int] | None,
        typer.Option(min=1, help="A gallery size; may be repeated.", show_default="the crowd's own"),
    ] = None,
    people: Annotated[int, typer.Option(min=24, help="Enrolled in all, unless --enrolled is given.")] = 240,
    strangers: Annotated[int, typer.Option(min=0, help="Further people, who are enrolled nowhere.")] = 240,
    method: Annotated[str, typer.Option()] = "fused",
    fps: Annotated[int, typer.Option(min=1, max=60, help="Frames a second of each walk.")] = 30,
    seed: Seed = 2027,
) -> None:
    """Count who is recognised and which strangers are named, over many walk-ups in the dark."""
    from transom_lab.door_trial import Tally, run_trial, scenario_of
    from transom_lab.population import Population
    from transom_lab.simulator.head_model import load_head_model
    from transom_server.recognition.evidence.methods import method_named
    from transom_server.recognition.pictures.weights import model_folder

    chosen = method_named(method, model_folder())
    adults = Population(load_head_model(head_model), seed, fps)
    tallies: dict[str, Tally] = {}
    for each in crowd or [Crowd.ADULTS]:
        tallies |= run_trial(scenario_of(each, adults, enrolled or (), people), chosen, strangers, progress)
    out.print(f"Simulated walk-ups, seed {seed}, {fps} frames a second, method {method}.")
    print_table(
        ("Galleries", "Recognised", "Unknown first", "Wrong names", "Strangers named"),
        (
            (
                name,
                f"{t.recognised} of {t.enrolled}",
                str(t.unknown_first),
                str(t.misnamed),
                f"{t.strangers_named} of {t.strangers}",
            )
            for name, t in tallies.items()
        ),
    )


@simulate.command()
def changes(
    head_model: HeadModelPath,
    people: Annotated[int, typer.Option(min=1, help="For each kind of change.")] = 18,
    steps: Annotated[int, typer.Option(min=2, help="Visits by each, and by each look-alike.")] = 10,
    seed: Seed = 2027,
) -> None:
    """Follow growing children, growing beards and a new camera, with and without learned looks."""
    from transom_lab.change_trial import Change, Family, run_change_trial
    from transom_lab.simulator.head_model import load_head_model

    model, rows = load_head_model(head_model), list[tuple[str, ...]]()
    for kind, change in enumerate(Change):
        families = [Family(model, change, (seed, kind, number)) for number in range(people)]
        found = run_change_trial(families, steps, progress)
        rows += [(change, whose, *map(str, vars(counts).values())) for whose, counts in found.items()]
    out.print(f"Simulated visits with the badge, seed {seed}.")
    print_table(
        ("Change", "Who", "Visits", "Verified by the enrolled look", "With learning", "Learned from"), rows
    )


def _empty(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise UsageError(f"{folder}: is not empty; simulated frames go in a folder of their own")
    except OSError as error:
        raise UsageError(f"{folder}: cannot be used as a folder: {error.strerror}") from error
    return folder
