"""The data folders and servers that `transom bench` works on."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from transom.cli.terminal import progress
from transom.processes import ServerProcess
from transom_lab.bench.cast import Cast, name_of
from transom_lab.bench.growth import borrowed
from transom_protocol.keys import KeyPair
from transom_server.operations.actor import Actor
from transom_server.operations.cameras import pair_camera
from transom_server.operations.looks import add_first_look
from transom_server.pipeline.workers import PROCESSES_FROM_CAMERAS
from transom_server.storage.consent import Consent
from transom_server.storage.gallery import Gallery


@contextmanager
def site_of(
    cast: Cast, people: int, cameras: Mapping[str, KeyPair] | None = None, database_url: str | None = None
) -> Iterator[Gallery]:
    """With the first of the cast enrolled, and these cameras paired."""
    with (
        TemporaryDirectory(prefix="transom-bench-") as scratch,
        borrowed(Path(scratch, "server"), database_url) as gallery,
    ):
        with gallery.database.writing():
            for number in progress(range(people), "Enrolling"):
                consent = Consent.given("a simulated person")
                add_first_look(Actor(gallery), name_of(number), consent, cast.look(number))
            for name, keys in (cameras or {}).items():
                pair_camera(Actor(gallery), name, keys.public.hex())
        yield gallery


@contextmanager
def server_of(
    gallery: Gallery, database_url: str | None = None, folder: Path | None = None
) -> Iterator[tuple[ServerProcess, float]]:
    """Once its workers' processes are ready too. Also gives how long it took to say `ready`."""
    environment = {"TRANSOM_SERVER_DATABASE_URL": database_url} if database_url else {}
    started_s = time.monotonic()
    with ServerProcess(folder or gallery.folder, environment=environment) as server:
        took_s = time.monotonic() - started_s
        if len(gallery.cameras.all()) >= PROCESSES_FROM_CAMERAS:
            server.wait_for_log("worker processes: ")
        yield server, took_s
