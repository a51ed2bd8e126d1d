"""The whole system in a temporary folder: a real server and two real agents, on simulated recordings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from transom.demo.recordings import ENROLMENTS, RECORDINGS, looping
from transom.processes import Process, ServerProcess
from transom.site import open as open_site

BETWEEN_ROUNDS_S = 3.0


@dataclass(frozen=True)
class Demo:
    server: ServerProcess
    cameras: dict[Path, Path]
    """Each door's recording, and its paired camera's data folder."""

    def play(self) -> list[dict[str, Any]]:
        """Run every door's agent once, side by side. The server's events, door by door."""
        before = len(self.server.results)
        with ExitStack() as stack:
            agents = [
                stack.enter_context(Process("replay", recording, "--lossless", "--data", folder))
                for recording, folder in self.cameras.items()
            ]
            visits = sum(len(agent.finish().results) for agent in agents)
        return sorted(
            self.server.wait_for_results(before + visits)[before:], key=lambda event: event["camera"]
        )


@contextmanager
def running_demo(report: Callable[[str], None], people: Sequence[Path] = ENROLMENTS) -> Iterator[Demo]:
    with TemporaryDirectory(prefix="transom-demo-") as scratch:
        data = Path(scratch) / "server"
        report("Enrolling (the first run also compiles, for 5 to 15 seconds)")
        with open_site(data) as site:
            for recording in people:
                site.enroll(recording.stem, recording, consent="a simulated person")
                report(f"Enrolled {recording.stem}")
        report("Starting the server")
        with ServerProcess(data) as server:
            doors = sorted(RECORDINGS.glob("*.mcap"))
            report(f"Pairing {len(doors)} cameras")
            yield Demo(
                server, {door: server.pair(f"{door.stem} door", Path(scratch) / door.stem) for door in doors}
            )


@contextmanager
def console_demo(report: Callable[[str], None]) -> Iterator[ServerProcess]:
    """The doors replay for ever. One person is left out, and waits at a third camera to be enrolled."""
    *people, newcomer = ENROLMENTS
    with running_demo(report, people) as demo, ExitStack() as cameras:
        with open_site(demo.server.data) as site:
            for door in site.access.doors():
                site.allow(door.name, *(person.name for person in site.people()))
        for recording, folder in demo.cameras.items():
            cameras.enter_context(looping(recording, folder, BETWEEN_ROUNDS_S))
        cameras.enter_context(
            looping(newcomer, demo.server.pair("reception", demo.server.data.parent / "reception"))
        )
        yield demo.server
