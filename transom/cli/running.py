"""For the commands that run until stopped. A reader that stops reading must not stop the doors."""

import json
import logging
import os
import select
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Generic, Self, TextIO, TypeVar

from transom_protocol.log_once import LogOnce

if TYPE_CHECKING:
    from transom_server.events.event import VisitEvent
    from transom_server.service import Server

log = logging.getLogger(__name__)

T = TypeVar("T")

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
MAX_WAITING_LINES = 10_000
LAST_LINES_S = 2.0
"""How long a stopping command waits for a reader that takes nothing."""


class BackgroundWriter(Generic[T]):
    """Writes on a thread of its own. `render` makes an item's text once the stream has room for it."""

    def __init__(self, stream: TextIO, render: Callable[[T], str], on_drop: Callable[[], object]) -> None:
        self._stream, self._render, self._on_drop = stream, render, on_drop
        self._changed = threading.Condition()
        self._waiting: deque[T] = deque(maxlen=MAX_WAITING_LINES)
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="output", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        left = None
        while self._thread.is_alive() and left != len(self._waiting):
            left = len(self._waiting)
            self._thread.join(LAST_LINES_S)

    def write(self, item: T) -> None:
        """Never waits. If too many items do, the oldest is dropped."""
        with self._changed:
            is_full = len(self._waiting) == self._waiting.maxlen
            self._waiting.append(item)
            self._changed.notify()
        if is_full:
            self._on_drop()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if not self._waiting:
                    return
                item = self._waiting.popleft()
            try:
                self._write(item)
            except OSError:
                self._on_drop()

    def _write(self, item: T) -> None:
        # Past the stream's buffer, whose lock a stuck thread would hold when Python exits.
        fd = self._stream.fileno()
        select.select([], [fd], [])
        data = self._render(item).encode(self._stream.encoding, "backslashreplace")
        while data:
            data = data[os.write(fd, data) :]


@contextmanager
def logging_in_background() -> Iterator[None]:
    with ExitStack() as stack:
        for handler in logging.getLogger().handlers:
            if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stderr:
                writer = stack.enter_context(BackgroundWriter[str](sys.stderr, str, on_drop=lambda: None))
                stack.callback(handler.setStream, handler.setStream(writer))
        yield


@contextmanager
def printing_events(server: "Server") -> Iterator[None]:
    """Each as a line of JSON. One that has had to wait for the reader is printed as late."""
    warnings = LogOnce(log)

    def render(event: "VisitEvent") -> str:
        return json.dumps(server.freshness.checked(event).model_dump(mode="json"), ensure_ascii=False) + "\n"

    def note_drop() -> None:
        server.metrics.unprinted_events.inc()
        warnings.warning(
            "stdout", "stdout is not being read, so some events are not printed; nothing else is affected"
        )

    with BackgroundWriter(sys.stdout, render, note_drop) as writer, server.events.subscription(writer.write):
        yield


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
