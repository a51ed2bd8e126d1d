"""`transom bench`."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from transom.cli.options import HeadModelPath, Json
from transom.cli.terminal import out, print_json, progress
from transom_lab.bench.parts import Part

if TYPE_CHECKING:
    from transom_lab.bench.figure import BenchFigure

commands = typer.Typer()

MOST_WALKERS = 200
"""Simulating a walk takes far longer than judging it, so at many doors the visitors come again."""


@commands.command()
def bench(
    head_model: HeadModelPath,
    only: Annotated[
        list[Part] | None, typer.Option(help="Run only these parts. `start` runs only if named.")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the simulated people here, for the next run.")
    ] = None,
    pcl: Annotated[Path | None, typer.Option(help="The same features built on PCL, as a peer.")] = None,
    frames: Annotated[
        Path | None, typer.Option(help="Real frames of one person, for the features and for identify.")
    ] = None,
    rooms: Annotated[Path | None, typer.Option(help="Real frames to time a full search on as well.")] = None,
    doors: Annotated[int, typer.Option(min=1, help="Busy at once in the load test.")] = 256,
    visits: Annotated[int, typer.Option(min=0, help="At each of those doors; 0 leaves them out.")] = 10,
    people: Annotated[int, typer.Option(min=1, help="Enrolled, and at the usual site of `growth`.")] = 1000,
    index: Annotated[
        bool, typer.Option("--index", help="Also compare pynndescent with exact search.")
    ] = False,
    database_url: Annotated[
        str | None, typer.Option(help="An empty PostgreSQL database for `growth` and `failover`.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure speed on simulated visits, beside PCL and dlib where they are at hand."""
    from threadpoolctl import threadpool_limits

    from transom.cli.benchmark import Benchmark
    from transom_agent.sources.limits import blaming
    from transom_lab.bench.cast import Cast
    from transom_lab.simulator.head_model import load_head_model

    chosen = {*(only or set(Part) - {Part.INDEX, Part.START}), *[Part.INDEX] * index}
    walkers = min(doors * max(visits, 1), MOST_WALKERS)
    with TemporaryDirectory(prefix="transom-bench-") as scratch, threadpool_limits(1):
        with blaming(kept := cache or Path(scratch)):
            kept.mkdir(parents=True, exist_ok=True)
        cast = Cast(load_head_model(head_model), people, walkers, kept, progress)
        benchmark = Benchmark(cast, doors, visits, pcl, frames, rooms, database_url)
        for part in filter(chosen.__contains__, Part):
            for figure in benchmark.figures(part):
                (_print_json if as_json else _print_text)(figure)


def _print_json(figure: "BenchFigure") -> None:
    print_json(asdict(figure) | {"ratio": figure.ratio})


def _print_text(figure: "BenchFigure") -> None:
    peer = f"{figure.peer}: {figure.peer_value:.3g}, {figure.ratio:.2f} times ours" if figure.ratio else ""
    out.print(f"{figure.what:68} {figure.value:7.4g} {figure.unit:3} {peer}".rstrip())
