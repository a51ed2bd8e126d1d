"""What the commands that run until stopped have in common."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

Config = Annotated[
    Path | None, typer.Option("--config", help="The TOML file of settings, if not the data folder's.")
]


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C or SIGTERM unwinds the block, and is no failure. A second one cannot cut the unwinding short."""

    def stop(*_: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    before = {number: signal.signal(number, stop) for number in STOP_SIGNALS}
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
