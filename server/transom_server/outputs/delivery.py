"""Carries one destination's events from the outbox, on a thread of its own."""

import logging
import socket
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Protocol

from transom_protocol.clock import steady_s
from transom_protocol.log_once import LogOnce
from transom_server.events.door_event import Event
from transom_server.events.event import Freshness, VisitEvent
from transom_server.metrics import Metrics
from transom_server.storage.errors import StorageError
from transom_server.storage.outbox import Delivery, EventOutbox

log = logging.getLogger(__name__)

TIMEOUT_S = 5
"""For a webhook's whole request, and for each answer of a broker."""

SOCKET_OPTIONS = (
    [(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, TIMEOUT_S * 1000)] if sys.platform == "linux" else []
)
"""TCP would otherwise deliver an event that was given up on, minutes later, when the network is back."""

LEASE = timedelta(seconds=6 * TIMEOUT_S)
POLL_S = 0.5
MAX_RETRY_S = 300
EVENT_TYPES = ("recognized", "unknown", "spoof", "no_face", "tailgating")


class Unreachable(Exception):
    """The destination did not take the event. The message holds no secret and no name."""


class Destination(Protocol):
    key: str
    """Names its rows in the outbox, so it is the same on every server and after a restart."""
    host: str
    label: str
    takes_replayed: bool

    def prepare(self) -> None:
        """Called before each event and while idle. Raises Unreachable if there is no use in sending."""

    def send(self, event: Event, freshness: Freshness) -> None:
        """Returns once the other side has acknowledged, or raises Unreachable."""

    def close(self) -> None: ...


def event_type(event: VisitEvent) -> str:
    """One word to act on. Whatever is waiting for `recognized` never sees a late event."""
    return "late" if event.late else "tailgating" if event.tailgating else event.outcome.value


@dataclass
class _Reserved:
    event: Event
    due_s: float = 0.0


class DeliveryWorker:
    """While an event is fresh, its row is reserved for the server that decided it, which alone knows its age.

    That server sends it before any backlog, and times its retries on the steady clock.
    """

    def __init__(
        self, outbox: EventOutbox, destination: Destination, freshness: Freshness, metrics: Metrics
    ) -> None:
        self.destination = destination
        self._outbox, self._freshness = outbox, freshness
        self._reserved: dict[str, _Reserved] = {}
        self._woken = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=destination.key, daemon=True)
        self._outage = LogOnce(log)
        self._waiting, self._count_due_s = 0, 0.0
        labels = destination.key, destination.host
        metrics.destination_up.labels(*labels).set_function(lambda: not self._outage.subjects)
        metrics.outbox_events.labels(*labels).set_function(lambda: self._waiting)

    def gauges(self) -> dict[str, float]:
        return {"destination_up": not self._outage.subjects, "outbox_events": self._waiting}

    def start(self) -> None:
        self._thread.start()

    def add(self, event: Event) -> None:
        """This server has just put the event in the outbox."""
        self._reserved[event.id] = _Reserved(event)
        self._woken.set()

    def stop(self) -> None:
        """What has not been delivered stays in the outbox."""
        self._stopping.set()
        self._woken.set()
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
            except Exception as bug:  # A dead thread would hold up every later event, unnoticed.
                log.exception("%s: delivery failed", self.destination.label)
                self._report(type(bug).__name__)
                self._stopping.wait(TIMEOUT_S)
            self._woken.wait(POLL_S)
        self.destination.close()
        with suppress(StorageError):  # A reservation also runs out by itself.
            self._release(everything=True)

    def _deliver_next(self) -> bool:
        self._release()
        if is_counted := steady_s() >= self._count_due_s:
            self._waiting, self._count_due_s = self._outbox.count(self.destination.key), steady_s() + POLL_S
        self.destination.prepare()
        delivery = self._claim()
        if delivery is None:
            if is_counted and not self._waiting:
                self._outage.end("%s: delivering again", self.destination.label)
            return False
        try:
            self.destination.send(delivery.event, self._freshness)
        except Unreachable:
            self._retry(delivery)
            raise
        self._reserved.pop(delivery.event.id, None)
        self._outbox.done(delivery)
        self._outage.end("%s: delivering again", self.destination.label)
        return True

    def _claim(self) -> Delivery | None:
        for event_id, reserved in self._reserved.copy().items():
            if reserved.due_s <= steady_s():
                if delivery := self._outbox.claim_reserved(self.destination.key, reserved.event, LEASE):
                    return delivery
                del self._reserved[event_id]  # Its person was erased, or it has been delivered.
        return self._outbox.claim(self.destination.key, LEASE)

    def _retry(self, delivery: Delivery) -> None:
        pause_s = min(2 ** (delivery.attempts - 1), MAX_RETRY_S)
        if reserved := self._reserved.get(delivery.event.id):
            reserved.due_s = steady_s() + pause_s
        hidden_s = max(pause_s, self._freshness.left_s(delivery.event.id))
        self._outbox.retry(delivery, timedelta(seconds=hidden_s))

    def _release(self, *, everything: bool = False) -> None:
        """Leave the events that are late by now to any server."""
        for event_id, reserved in self._reserved.copy().items():
            if everything or not self._freshness.left_s(event_id):
                self._outbox.release(self.destination.key, reserved.event)
                del self._reserved[event_id]

    def _report(self, trouble: str) -> None:
        self._outage.warning(trouble, "%s: %s; events wait in the outbox", self.destination.label, trouble)
