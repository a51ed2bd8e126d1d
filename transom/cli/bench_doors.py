"""The parts of `transom bench` that run real servers under the load of many doors."""

import os
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from math import ceil
from multiprocessing import get_context
from typing import Any

from transom.cli.bench_sites import server_of, site_of
from transom.cli.terminal import err, progress
from transom.processes import ServerProcess
from transom_lab.bench import load
from transom_lab.bench.cast import Cast, name_of
from transom_lab.bench.door import badge_to_grant, reopening
from transom_lab.bench.figure import BenchFigure
from transom_lab.usage import family_of, threads_cpu_s, usage_of
from transom_protocol.keys import Contact, KeyPair

PROMPT_BADGE_S, PROMPT_BADGE_IN_OVERLOAD_S = 0.15, 0.3
HOLDER_S = 3.5
"""About how long one holder takes over their badges."""


def busy_doors(cast: Cast, doors: int, each: int, pcl_ms: float | None) -> Iterator[BenchFigure]:
    visits = load.visits_by(cast, doors, each)
    cameras = load.cameras_of(visits)
    with site_of(cast, cast.people, cameras) as gallery, server_of(gallery) as (server, start_s):
        yield BenchFigure(f"Server start to ready, {cast.people:,} people", start_s, "s")
        err.print(f"Running {doors} doors for {each * load.VISIT_EVERY_S} s")
        family = family_of(server.pid)
        before, link_s = [*map(usage_of, family)], threads_cpu_s(server.pid, "ZMQ")
        load.play(visits, [server.contact], cameras, start := load.Start.soon(doors))
        after, link_s = [*map(usage_of, family)], threads_cpu_s(server.pid, "ZMQ") - link_s
    yield from load.outcomes(visits, start, _events(server))
    own_s, *workers_s = (last.cpu_s - first.cpu_s for first, last in zip(before, after, strict=True))
    total_s = own_s + sum(workers_s)
    visit_ms = 1000 * total_s / len(visits)
    yield BenchFigure("  server's CPU for a visit", visit_ms, "ms", "PCL, a near Kinect v1 frame", pcl_ms)
    if workers_s:
        yield BenchFigure("  of that, outside the workers' processes", 100 * own_s / total_s, "%")
        what = "  the same without ZeroMQ's threads, which need no Python lock"
        yield BenchFigure(what, 100 * (own_s - link_s) / total_s, "%")
    peaks_mb = sum(one.peak_mb for one in after)
    shared_mb = sum(worker.resident_mb - worker.heap_mb for worker in after[1:])
    yield BenchFigure(f"  peak resident memory, summed over processes: {len(family)}", peaks_mb, "MB")
    yield BenchFigure(
        "  the same with the libraries that they share counted once", peaks_mb - shared_mb, "MB"
    )
    yield _overloads(server)


def badges(cast: Cast, doors: int, holders: int) -> Iterator[BenchFigure]:
    """On a quiet server, then beside half of the doors, and then beside twice as many as the doors."""
    numbers = progress(range(min(holders, cast.people)), "Filming badge holders")
    standing = {name_of(number): cast.population.standing(number) for number in numbers}
    with site_of(cast, cast.people) as gallery, server_of(gallery) as (server, _):
        what = "Badge with the face in view"
        yield from badge_to_grant(what, PROMPT_BADGE_S, standing, gallery, server.contact, progress)
    for busy, prompt_s in ((ceil(doors / 2), PROMPT_BADGE_S), (2 * doors, PROMPT_BADGE_IN_OVERLOAD_S)):
        visits = load.visits_by(cast, busy, 1 + ceil(len(standing) * HOLDER_S / load.VISIT_EVERY_S))
        cameras = load.cameras_of(visits)
        with site_of(cast, cast.people, cameras) as gallery, server_of(gallery) as (server, _):
            with _playing(visits, [server.contact], cameras) as (start, playing):
                time.sleep(max(start.monotonic_s + 1 - time.monotonic(), 0))
                what = f"The same with {busy} other doors busy"
                yield from badge_to_grant(
                    what, prompt_s, standing, gallery, server.contact, progress, playing.done
                )
            yield _overloads(server)
        yield from load.outcomes(visits, start, _events(server))


def failover(cast: Cast, doors: int, each: int, database_url: str) -> Iterator[BenchFigure]:
    """Two servers share the doors and one PostgreSQL, and the first is killed halfway."""
    visits, standing = load.visits_by(cast, doors, each), cast.population.standing(0)
    cameras, killed_s = load.cameras_of(visits), each * load.VISIT_EVERY_S / 2
    with (
        site_of(cast, cast.people, cameras, database_url) as gallery,
        server_of(gallery, database_url) as (first, _),
        server_of(gallery, database_url, gallery.folder.with_name("second")) as (second, _),
        _playing(visits, contacts := [first.contact, second.contact], cameras, killed_s) as (start, _),
    ):

        def kill() -> None:
            time.sleep(max(start.monotonic_s + killed_s - time.monotonic(), 0))
            os.kill(first.pid, signal.SIGKILL)

        yield from reopening(standing, name_of(0), gallery, contacts, kill)
    yield from load.outcomes(visits, start, [*_events(first), *_events(second)])


@contextmanager
def _playing(
    visits: Sequence[load.PlannedVisit],
    servers: Sequence[Contact],
    cameras: Mapping[str, KeyPair],
    killed_s: float | None = None,
) -> Iterator[tuple[load.Start, Future[None]]]:
    """From a process of their own, so as not to hold up a real agent in this one. Waits for the end."""
    with ProcessPoolExecutor(1, get_context("spawn")) as others:
        others.submit(load.Start.soon, 0).result()  # Its imports take a while.
        start = load.Start.soon(len(cameras))
        playing = others.submit(load.play, visits, servers, cameras, start, killed_s)
        yield start, playing
        playing.result()


def _events(server: ServerProcess) -> list[tuple[dict[str, Any], float]]:
    return [*zip(server.results, server.output_s, strict=True)]


def _overloads(server: ServerProcess) -> BenchFigure:
    return BenchFigure("  warnings of overload", sum("overloaded:" in line for line in server.log), "")
