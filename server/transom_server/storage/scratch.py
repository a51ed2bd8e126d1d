"""Room for passing copies of personal data. What a killed process leaves there is swept away."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from transom_server.storage.errors import StorageError
from transom_server.storage.folder_lock import locked

FOLDER = "scratch"
UNFINISHED = "transom-unfinished-"
POINTER = "elsewhere"


@contextmanager
def scratch_in(data: Path) -> Iterator[Path]:
    """An empty, private folder that lasts as long as the block."""
    room = data / FOLDER
    with ExitStack() as stack:
        try:
            room.mkdir(mode=0o700, exist_ok=True)
            stack.enter_context(locked(room, alone=False))
            folder = stack.enter_context(TemporaryDirectory(dir=room))
        except OSError as error:
            raise StorageError(f"{room}: {error.strerror}") from error
        yield Path(folder)


@contextmanager
def scratch_beside(file: Path, data: Path) -> Iterator[Path]:
    """The same on the disk where `file` is to be. A link in the data folder leads the sweep to it."""
    with ExitStack() as stack:
        own = None
        with suppress(StorageError):  # A full data disk is no reason to refuse a backup.
            own = stack.enter_context(scratch_in(data))
        folder = Path(stack.enter_context(TemporaryDirectory(prefix=UNFINISHED, dir=file.absolute().parent)))
        if own:
            with suppress(OSError):
                (own / POINTER).symlink_to(folder)
        yield folder


def sweep_scratch(data: Path) -> None:
    """Does nothing while any process is at work there."""
    room = data / FOLDER
    with suppress(OSError), locked(room, alone=True, patience_s=0):
        for abandoned in room.iterdir():
            if (elsewhere := (abandoned / POINTER).resolve()).name.startswith(UNFINISHED):
                shutil.rmtree(elsewhere, ignore_errors=True)
            shutil.rmtree(abandoned, ignore_errors=True)
