"""How large an input may be, and how a reader's failures become one line for the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from transom_protocol.errors import InputError

MAX_SIDE_PX = 4096
"""Depth cameras stop near 1280 × 1024, or 4096 × 3072 once registered to their colour camera."""

MAX_POINTS = 4_000_000
MAX_FILE_BYTES = 256 * 2**20
"""For a file that holds one frame. Recordings may have any length."""


def check_size(columns: float, rows: float) -> None:
    if not (0 < columns <= MAX_SIDE_PX and 0 < rows <= MAX_SIDE_PX):
        raise ValueError(f"declares {columns:.0f} × {rows:.0f} pixels; a side must be 1 to {MAX_SIDE_PX}")


def check_points(count: int) -> None:
    if not 0 <= count <= MAX_POINTS:
        raise ValueError(f"declares {count} points; the limit is {MAX_POINTS}")


def read_bytes(path: Path) -> bytes:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise ValueError(f"is {size >> 20} MB; the limit for one frame is {MAX_FILE_BYTES >> 20} MB")
    return path.read_bytes()


@contextmanager
def blaming(path: Path | str) -> Iterator[None]:
    """Loaders raise ValueError with the cause alone. This adds the file's name."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except ValueError as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from error


@contextmanager
def library_errors(what: str) -> Iterator[None]:
    """For a library that answers a damaged file with whichever exception its parser runs into."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"{what}: {str(error)[:200] or type(error).__name__}") from error
