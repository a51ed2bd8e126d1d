"""`transom bench`."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from transom.cli.options import DEFAULT_DATA, HeadModelPath, Json
from transom.cli.terminal import err, out, print_json, progress

if TYPE_CHECKING:
    from transom_lab.bench.cast import Cast
    from transom_lab.bench.figure import BenchFigure
    from transom_lab.simulator.head_model import HeadModel

commands = typer.Typer()


@commands.command()
def bench(
    head_model: HeadModelPath,
    pcl: Annotated[Path | None, typer.Option(help="The same features built on PCL, as a peer.")] = None,
    frames: Annotated[Path | None, typer.Option(help="Real frames to time the features on as well.")] = None,
    visits: Annotated[
        int, typer.Option(min=0, help="At each camera of the load test; 0 leaves it out.")
    ] = 10,
    people: Annotated[int, typer.Option(min=1, help="Enrolled for the load test.")] = 1000,
    index: Annotated[
        bool, typer.Option("--index", help="Also compare pynndescent with exact search.")
    ] = False,
    growth: Annotated[
        bool,
        typer.Option(help="Also time a site's everyday work at that many people, and ten times as many."),
    ] = True,
    database_url: Annotated[
        str | None, typer.Option(help="An empty PostgreSQL database to time that on, in place of SQLite.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure speed on simulated visits, beside PCL and dlib where they are at hand."""
    from threadpoolctl import threadpool_limits

    from transom.detection import Detector
    from transom_agent.sources.paths import read_frames
    from transom_lab.bench import stages
    from transom_lab.bench.cast import Cast
    from transom_lab.bench.growth import growth as growth_figures
    from transom_lab.bench.load import CAMERAS
    from transom_lab.bench.search import search
    from transom_lab.simulator.head_model import load_head_model
    from transom_protocol.errors import InputError
    from transom_server.pictures.weights import model_folder

    def figures() -> Iterator["BenchFigure"]:
        model = load_head_model(head_model)
        yield (near := stages.features(stages.near_faces(model), "Kinect v1 at 0.6 m", pcl))
        if frames:
            detector = Detector()
            if not (faces := [face for frame in read_frames(frames) for face in detector.faces(frame)]):
                raise InputError(f"{frames}: no frame shows a usable face")
            yield stages.features(faces, str(frames), pcl)
        cast = Cast.simulate(model, people, max(visits * CAMERAS, stages.TIMED_VISITS), progress)
        yield from stages.agent(cast)
        yield from stages.server(cast, near.peer_value)
        yield stages.wire(cast)
        if folder := model_folder(DEFAULT_DATA):
            yield from stages.picture_model(folder)
        if visits:
            yield from _under_load(cast, model, visits)
        if growth:
            yield from growth_figures(next(iter(cast.enrolled.values())), people, database_url, progress)
        if index:
            yield from search(model, progress)

    with threadpool_limits(1):
        for figure in figures():
            if as_json:
                print_json(asdict(figure) | {"ratio": figure.ratio})
            else:
                peer = (
                    f"{figure.peer}: {figure.peer_value:.3g}, {figure.ratio:.2f} times ours"
                    if figure.ratio
                    else ""
                )
                out.print(f"{figure.what:68} {figure.value:7.3g} {figure.unit:3} {peer}".rstrip())


def _under_load(cast: "Cast", model: "HeadModel", visits: int) -> Iterator["BenchFigure"]:
    from transom.host.pairing import camera_keys
    from transom.processes import ServerProcess
    from transom_lab.bench.door import badge_to_grant
    from transom_lab.bench.figure import BenchFigure
    from transom_lab.bench.load import CAMERAS, VISIT_EVERY_S, load
    from transom_lab.usage import usage_of
    from transom_server.storage.consent import Consent
    from transom_server.storage.gallery import Gallery

    with TemporaryDirectory(prefix="transom-bench-") as scratch:
        data = Path(scratch, "server")
        with Gallery.open(data) as gallery:
            for name, look in progress([*cast.enrolled.items()], "Enrolling"):
                gallery.people.add(name, Consent.given("a simulated person"), look)
        started_s = time.monotonic()
        with ServerProcess(data) as server:
            yield BenchFigure(
                f"Server start to ready, {len(cast.enrolled):,} people", time.monotonic() - started_s, "s"
            )
            cameras = [camera_keys(server.pair(f"door {n}", Path(scratch, str(n)))) for n in range(CAMERAS)]
            err.print(f"Running {CAMERAS} cameras for {len(cast.visitors) * VISIT_EVERY_S // CAMERAS} s")
            before = usage_of(server.pid)
            yield from load(cast.visitors, server.contact, cameras)
            after = usage_of(server.pid)
            yield BenchFigure(
                "  server's CPU for a visit", 1000 * (after.cpu_s - before.cpu_s) / len(cast.visitors), "ms"
            )
            yield BenchFigure("  server's peak resident memory", after.peak_mb, "MB")
            with Gallery.open(data) as gallery:
                holders = [*cast.enrolled][: 2 * visits]
                yield from badge_to_grant(model, holders, gallery, server.contact, progress)
