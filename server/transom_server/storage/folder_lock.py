"""A lock across processes, which dies with its holder."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path

RETRY_S = 0.002


@contextmanager
def locked(folder: Path, *, alone: bool, patience_s: float = inf) -> Iterator[None]:
    """Raises BlockingIOError when its patience runs out."""
    descriptor, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + patience_s
    try:
        while True:
            try:
                fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(RETRY_S)
        yield
    finally:
        os.close(descriptor)
