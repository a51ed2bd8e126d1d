"""Runs each part of `transom bench`: the lab's measurements, on the sites and servers that they need."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

import transom
from transom.cli.bench_doors import badges, busy_doors, failover
from transom.cli.bench_growth import through_each_interface
from transom.cli.bench_sites import site_of
from transom.cli.options import DEFAULT_DATA
from transom.cli.terminal import progress
from transom.detection import shared_detector
from transom.processes import Process, ServerProcess
from transom_agent.sources.files.recording import write_recording
from transom_agent.sources.options import DEFAULT_OPTIONS
from transom_agent.sources.paths import frame_files, read_frames
from transom_lab.bench import stages
from transom_lab.bench.cast import FPS, Cast, name_of
from transom_lab.bench.door import DOOR, badges_during, roster_of
from transom_lab.bench.figure import BenchFigure, cpu_ms
from transom_lab.bench.growth import growth, write_other_site
from transom_lab.bench.parts import Part
from transom_lab.bench.search import search
from transom_lab.usage import peak_until_exit_mb, usage_of
from transom_protocol.errors import InputError
from transom_server.recognition.pictures.weights import model_folder
from transom_server.storage.gallery import Gallery

IDENTIFIED_AMONG = 100
IDLE_STREAMS = 10
ROSTER_ROWS_FOR_EACH_ENROLLED = 5
BULK_PATIENCE_S = 3600


@dataclass(frozen=True)
class Benchmark:
    cast: Cast
    doors: int
    visits: int
    """At each door."""
    pcl: Path | None
    frames: Path | None
    rooms: Path | None
    database_url: str | None

    def figures(self, part: Part) -> Iterator[BenchFigure]:
        match part:
            case Part.FEATURES:
                yield from filter(None, (self._near_features, self._real_features))
            case Part.AGENT:
                yield from stages.agent(self.cast, self.rooms)
            case Part.IDENTIFY if self.frames:
                yield self._identify(self.frames)
            case Part.SERVER:
                yield from stages.server(self.cast, self._near_features.peer_value)
            case Part.WORKERS:
                yield from stages.workers(self.cast)
            case Part.PICTURES if folder := model_folder(DEFAULT_DATA):
                yield from stages.picture_model(folder)
            case Part.DOORS if self.visits:
                yield from busy_doors(self.cast, self.doors, self.visits, self._near_features.peer_value)
            case Part.BADGES if self.visits:
                yield from badges(self.cast, self.doors, 2 * self.visits)
            case Part.FAILOVER if self.visits and self.database_url:
                yield from failover(self.cast, -(-self.doors // 2), self.visits, self.database_url)
            case Part.BULK if self.visits:
                yield from self._badges_during_bulk_work()
            case Part.GROWTH:
                yield from growth(
                    self.cast.look(0), self.cast.people, self.database_url, progress, through_each_interface
                )
                yield self._enrolment_memory()
                yield self._idle_streams()
            case Part.INDEX:
                yield from search(self.cast.model, progress)
            case Part.START:
                yield _first_demo()

    @cached_property
    def _near_features(self) -> BenchFigure:
        return stages.features(stages.near_faces(self.cast.model), "Kinect v1 at 0.6 m", self.pcl)

    @cached_property
    def _real_features(self) -> BenchFigure | None:
        if not self.frames:
            return None
        if not (faces := [face for one in read_frames(self.frames) for face in shared_detector().faces(one)]):
            raise InputError(f"{self.frames}: no frame shows a usable face")
        return stages.features(faces, self.frames.name, self.pcl)

    def _identify(self, frames: Path) -> BenchFigure:
        """Each file is a visit, to a site that is already open and has the first file's face enrolled."""
        pcl_ms = self._real_features.peer_value if self._real_features else None
        _, files = frame_files(frames, DEFAULT_OPTIONS)
        with self._data(min(self.cast.people, IDENTIFIED_AMONG)) as data, transom.open(data) as site:
            site.enroll("first", files[0], consent="a benchmark", twin=True)
            total_ms = cpu_ms(lambda: [site.identify(file) for file in files])
        what = f"identify, from a file of {frames.name} to its answer"
        return BenchFigure(what, total_ms / len(files), "ms", "PCL's features", pcl_ms)

    def _badges_during_bulk_work(self) -> Iterator[BenchFigure]:
        """The commands run in processes of their own, and one roster comes through the server's API."""
        people = ROSTER_ROWS_FOR_EACH_ENROLLED * self.cast.people
        with self._data(1) as data, ServerProcess(data) as server, Gallery.open(data) as gallery:
            roster, backup = server.data.with_name("roster.csv"), server.data.with_name("other.backup")
            roster.write_text(roster_of(people, "staff", 100))
            write_other_site(backup, self.cast.look(1), self.cast.people)

            def command(*arguments: str | Path) -> Callable[[], object]:
                return lambda: Process(*arguments, "--data", server.data).finish(BULK_PATIENCE_S)

            def upload() -> None:
                httpx.post(
                    f"{server.api_url}/api/roster",
                    content=roster_of(people, "guest", 200),
                    headers={"Authorization": f"Bearer {server.token('bench')}"},
                    timeout=BULK_PATIENCE_S,
                    trust_env=False,
                ).raise_for_status()

            jobs = {
                f"restore a backup of {self.cast.people:,} people": command("restore", backup),
                f"import {people:,} people by the command": command("roster", roster),
                f"import {people:,} more through the API": upload,
                "rename the camera and its door": command("cameras", "rename", DOOR, "renamed door"),
            }
            standing = self.cast.population.standing(0)
            yield from badges_during(jobs, standing, name_of(0), gallery, server.contact, progress)

    def _enrolment_memory(self) -> BenchFigure:
        """Of `transom enroll`, from recordings of someone who stands still."""
        standing, usual = self.cast.population.standing(0), max(self.cast.people // 10, 2)

        def peak_mb(frames: int) -> float:
            with self._data(0) as data:
                timed = (replace(standing[n % len(standing)], time_s=n / FPS) for n in range(frames))
                write_recording(file := data.with_name("standing.mcap"), timed)
                command = Process("enroll", "sim", file, "--consent", "simulated", "--data", data)
                peak = peak_until_exit_mb(command.pid)
                command.finish()
                return peak

        what = f"Memory to enrol from {10 * usual:,} frames"
        return BenchFigure(what, peak_mb(10 * usual), "MB", f"{usual:,} frames", peak_mb(usual))

    def _idle_streams(self) -> BenchFigure:
        with self._data(0) as data, ServerProcess(data) as server, ExitStack() as streams:

            def busy_percent() -> float:
                before_s = usage_of(server.pid).cpu_s
                time.sleep(idle_s := max(self.visits, 1))
                return 100 * (usage_of(server.pid).cpu_s - before_s) / idle_s

            token = {"Authorization": f"Bearer {server.token('bench')}"}
            api = streams.enter_context(httpx.Client(base_url=server.api_url, headers=token, trust_env=False))
            alone = busy_percent()
            for _ in range(IDLE_STREAMS):
                streams.enter_context(api.stream("GET", "/api/visits/live")).raise_for_status()
            what = f"An idle server's share of a core, with {IDLE_STREAMS} live streams"
            return BenchFigure(what, busy_percent(), "%", "with none", alone)

    @contextmanager
    def _data(self, people: int) -> Iterator[Path]:
        with site_of(self.cast, people) as gallery:
            yield gallery.folder


def _first_demo() -> BenchFigure:
    """By the wall clock, from no compiled kernels."""

    def demo_s(kernels: str) -> float:
        started_s = time.monotonic()
        Process("demo", environment={"NUMBA_CACHE_DIR": kernels}).finish()
        return time.monotonic() - started_s

    with TemporaryDirectory() as kernels:
        return BenchFigure("The first `transom demo`", demo_s(kernels), "s", "the second", demo_s(kernels))
