"""Room for passing copies of personal data. What a killed process leaves there is swept away."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from transom_server.storage.errors import StorageError

FOLDER = "scratch"


@contextmanager
def scratch_in(data: Path) -> Iterator[Path]:
    """An empty, private folder that lasts as long as the block."""
    room = data / FOLDER
    with ExitStack() as stack:
        try:
            room.mkdir(mode=0o700, exist_ok=True)
            stack.enter_context(_locked(room, fcntl.LOCK_SH))
            folder = stack.enter_context(TemporaryDirectory(dir=room))
        except OSError as error:
            raise StorageError(f"{room}: {error.strerror}") from error
        yield Path(folder)


def sweep_scratch(data: Path) -> None:
    """Does nothing while any process is at work there. A lock dies with its process."""
    room = data / FOLDER
    with suppress(OSError), _locked(room, fcntl.LOCK_EX | fcntl.LOCK_NB):
        for abandoned in room.iterdir():
            shutil.rmtree(abandoned, ignore_errors=True)


@contextmanager
def _locked(room: Path, how: int) -> Iterator[None]:
    descriptor = os.open(room, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
