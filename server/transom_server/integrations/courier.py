"""Carries one destination's events from the outbox, on a thread of its own."""

import logging
import threading
from datetime import timedelta
from typing import Protocol

from transom_server.events import VisitEvent
from transom_server.storage.errors import StorageError
from transom_server.storage.outbox import Outbox
from transom_server.storage.schema import now

log = logging.getLogger(__name__)

TIMEOUT_S = 5
"""For each step of talking to a destination."""

LEASE = timedelta(seconds=6 * TIMEOUT_S)
POLL_S = 0.5
MAX_RETRY_S = 300
EVENT_TYPES = ("recognized", "unknown", "spoof", "no_face", "tailgating")


class Unreachable(Exception):
    """The destination did not take the event. The message holds no secret and no name."""


class Destination(Protocol):
    key: str
    """Names its rows in the outbox, so it is the same on every server and after a restart."""
    label: str
    takes_replayed: bool

    def prepare(self) -> None:
        """Called before each event and while idle. Raises Unreachable if there is no use in sending."""

    def send(self, event: VisitEvent, fresh_for_s: float) -> None:
        """Returns once the other side has acknowledged, or raises Unreachable."""

    def close(self) -> None: ...


def event_type(event: VisitEvent) -> str:
    """One word to act on. Whatever is waiting for `recognized` never sees a late event."""
    return "late" if event.late else "tailgating" if event.tailgating else event.outcome.value


class Courier:
    def __init__(self, outbox: Outbox, destination: Destination, fresh_s: float) -> None:
        self.destination = destination
        self._outbox = outbox
        self._fresh = timedelta(seconds=fresh_s)
        self._woken = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=destination.key, daemon=True)
        self._trouble: str | None = None

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """What has not been delivered stays in the outbox."""
        self._stopping.set()
        self.wake()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                if self._deliver_next():
                    continue
            except (Unreachable, StorageError) as error:
                self._report(str(error))
            except Exception:  # A dead thread would hold up every later event, unnoticed.
                log.exception("%s: delivery failed", self.destination.label)
                self._stopping.wait(TIMEOUT_S)
            self._woken.wait(POLL_S)
        self.destination.close()

    def _deliver_next(self) -> bool:
        self.destination.prepare()
        delivery = self._outbox.claim(self.destination.key, LEASE, fresh_since=now() - self._fresh)
        if delivery is None:
            return False
        event = delivery.event
        fresh_for_s = (event.decided_at + self._fresh - now()).total_seconds()
        try:
            self.destination.send(event if fresh_for_s > 0 else event.as_late(), fresh_for_s)
        except Unreachable:
            self._outbox.retry(delivery, timedelta(seconds=min(2 ** (delivery.attempts - 1), MAX_RETRY_S)))
            raise
        self._outbox.done(delivery)
        self._report(None)
        return True

    def _report(self, trouble: str | None) -> None:
        """Each change once, however long an outage lasts."""
        if trouble and trouble != self._trouble:
            log.warning("%s: %s; events wait in the outbox", self.destination.label, trouble)
        elif self._trouble and not trouble:
            log.info("%s: delivering again", self.destination.label)
        self._trouble = trouble
