"""A pytest plugin for testing what you build on Transom. In `conftest.py`:

pytest_plugins = ["transom.testing"]
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any

import pytest

from transom.demo.recordings import RECORDINGS as RECORDINGS
from transom.frames import Frames, frames_and_paths
from transom.host.pairing import camera_keys
from transom.processes import Process, ServerProcess
from transom.remote import connect
from transom.site import Site
from transom.watching import in_time
from transom_agent.door.simulated import SimulatedDoor
from transom_agent.frame import Frame
from transom_agent.sources.files.recording import write_recording
from transom_agent.sources.options import DEFAULT_OPTIONS

if TYPE_CHECKING:
    from transom_lab.simulator.door import SimulatedAgent

CAMERA = "test door"
LOCK_CAMERA = "test lock"
FPS = 12
OUT_OF_VIEW_S = 1.5
"""Long enough for the last visitor's track to end."""


@dataclass
class PairedServer:
    """A running server with one paired camera. A command that fails raises ProcessError, with its log."""

    process: ServerProcess
    camera_data: Path
    _started: ExitStack
    _left_s: float = -OUT_OF_VIEW_S

    @cached_property
    def site(self) -> Site:
        """Connected with an admin's token."""
        return self._started.enter_context(connect(self.process.api_url, self.process.token("test site")))

    @property
    def door(self) -> SimulatedDoor:
        """The simulated reader, keypad, contact and lock of `test door`."""
        return self._live.devices

    def enroll(self, name: str, *frames: Frames) -> None:
        paths = self._paths(frames)
        Process("enroll", name, *paths, "--consent", "for a test", "--data", self.process.data).finish()

    def allow(self, *names: str, camera: str = CAMERA) -> None:
        """From now on, the server marks their events at this camera as allowed."""
        Process("people", "allow", camera, *names, "--data", self.process.data).finish()

    def disallow(self, *names: str, camera: str = CAMERA) -> None:
        Process("people", "disallow", camera, *names, "--data", self.process.data).finish()

    def forget(self, name: str) -> None:
        Process("forget", name, "--data", self.process.data).finish()

    def replay(self, *frames: Frames) -> list[dict[str, Any]]:
        """The outcomes of a lossless replay, which sees every enrolment and erasure made before it."""
        paths = self._paths(frames)
        return Process("replay", *paths, "--lossless", "--data", self.camera_data).finish().results

    def present(self, badge: str, frames: Frames = (), *, pin: str | None = None) -> bool:
        """Someone who looks like these frames holds a badge to the reader. Whether the lock opened."""
        from transom_lab.simulator.door import NOBODY

        shown, live = [*in_time(frames_and_paths(frames, DEFAULT_OPTIONS), DEFAULT_OPTIONS)], self._live
        time.sleep(max(0.0, self._left_s + OUT_OF_VIEW_S - time.monotonic()))
        live.in_view = shown or NOBODY
        try:
            return live.present(badge, pin).opened
        finally:
            live.in_view, self._left_s = NOBODY, time.monotonic()

    @cached_property
    def _live(self) -> "SimulatedAgent":
        """A second agent at the door, since a replay may open no lock."""
        from transom_lab.simulator.door import SimulatedAgent

        keys = camera_keys(self.camera_data / "lock")
        self.site.cameras.pair(LOCK_CAMERA, keys.public.hex(), door=CAMERA)
        live = self._started.enter_context(SimulatedAgent(self.process.contact, keys, FPS))
        live.wait_for_server()
        return live

    def _paths(self, given: tuple[Frames, ...]) -> list[Path | str]:
        """Each run of a program's own frames becomes a recording."""
        paths: list[Path | str] = []
        everything = (one for frames in given for one in frames_and_paths(frames, DEFAULT_OPTIONS))
        for are_frames, run in groupby(everything, lambda one: isinstance(one, Frame)):
            if are_frames:
                paths.append(path := Path(mkdtemp(dir=self.camera_data), "frames.mcap"))
                write_recording(path, in_time(run, DEFAULT_OPTIONS))
            else:
                paths += [one for one in run if not isinstance(one, Frame)]
        return paths


@pytest.fixture
def server_toml() -> str:
    """The server's settings. Override this fixture to point it at your webhook or broker."""
    return ""


@pytest.fixture
def paired_server(tmp_path_factory: pytest.TempPathFactory, server_toml: str) -> Iterator[PairedServer]:
    """A throwaway server on free loopback ports, with an empty gallery and one paired camera."""
    data = tmp_path_factory.mktemp("transom-server")
    (data / "server.toml").write_text(server_toml, encoding="utf-8")
    with ServerProcess(data) as process, ExitStack() as started:
        yield PairedServer(process, process.pair(CAMERA, tmp_path_factory.mktemp("transom-camera")), started)
