"""What the commands that run until stopped have in common."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[
    Path | None, typer.Option("--config", help="The TOML file of settings, if not the data folder's.")
]


@contextmanager
def until_stopped() -> Iterator[None]:
    """SIGTERM unwinds the block just as Ctrl-C does, and neither is a failure."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, before)
