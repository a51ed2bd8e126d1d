"""A pytest plugin for testing what you build on Transom. In `conftest.py`:

pytest_plugins = ["transom.testing"]
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from transom.demo.recordings import RECORDINGS as RECORDINGS
from transom.processes import Process, ServerProcess

CAMERA = "test door"


@dataclass(frozen=True)
class PairedServer:
    """A running server with one paired camera. A command that fails raises ProcessError, with its log."""

    process: ServerProcess
    camera_data: Path

    def enroll(self, name: str, *paths: Path | str) -> None:
        Process("enroll", name, *paths, "--consent", "for a test", "--data", self.process.data).finish()

    def allow(self, *names: str, camera: str = CAMERA) -> None:
        """From now on, the server marks their events at this camera as allowed."""
        Process("people", "allow", camera, *names, "--data", self.process.data).finish()

    def disallow(self, *names: str, camera: str = CAMERA) -> None:
        Process("people", "disallow", camera, *names, "--data", self.process.data).finish()

    def forget(self, name: str) -> None:
        Process("forget", name, "--data", self.process.data).finish()

    def replay(self, *recordings: Path | str) -> list[dict[str, Any]]:
        """The outcomes of a lossless replay, which sees every enrolment and erasure made before it."""
        return Process("replay", *recordings, "--lossless", "--data", self.camera_data).finish().results


@pytest.fixture
def server_toml() -> str:
    """The server's settings. Override this fixture to point it at your webhook or broker."""
    return ""


@pytest.fixture
def paired_server(tmp_path_factory: pytest.TempPathFactory, server_toml: str) -> Iterator[PairedServer]:
    """A throwaway server on free loopback ports, with an empty gallery and one paired camera."""
    data = tmp_path_factory.mktemp("transom-server")
    (data / "server.toml").write_text(server_toml, encoding="utf-8")
    with ServerProcess(data) as process:
        yield PairedServer(process, process.pair(CAMERA, tmp_path_factory.mktemp("transom-camera")))
