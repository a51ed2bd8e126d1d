"""Prometheus metrics. Labels name cameras and reasons, never people."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, make_wsgi_app

from transom_protocol.door.state import DoorEventKind
from transom_server.recognition.evidence.decision import Outcome
from transom_server.recognition.gate.face import Reason

STAGE_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)
DECISION_BUCKETS_S = (0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.crops = self._counter("crops", "Crops received.", "camera")
        self.drops = self._counter("crops_dropped", "Crops that were never judged.", "camera", "reason")
        self.gate_refusals = self._counter("gate_refusals", "Crops that were no face.", "camera", "reason")
        self.refused_messages = self._counter("messages_refused", "Unusable messages.", "camera", "reason")
        self.refused_connections = self._counter("connections_refused", "Refused or cut off.", "reason")
        self.visits = self._counter("visits", "Visits, by how they ended.", "camera", "outcome")
        self.door_events = self._counter("door_events", "What happened to doors.", "camera", "kind")
        self.unstored_visits = self._counter("visits_unstored", "Visits printed but not stored.", "camera")
        self.waiting_visits = self._gauge("visits_waiting", "Outcomes that wait for the database.")
        self.unprinted_events = self._counter("events_unprinted", "Events that stdout did not take.")
        self.destination_up = self._gauge(
            "destination_up", "Whether a broker or a webhook takes events.", "destination", "host"
        )
        self.outbox_events = self._gauge("outbox_events", "Events not yet delivered.", "destination", "host")
        self.people = self._gauge("people", "People who can be recognised.")
        self.gallery_current = self._gauge("gallery_current", "Whether the database answered lately.")
        self.overloaded = self._gauge("overloaded", "Whether many live crops come late to a worker.")
        self.worker_processes = self._gauge("worker_processes", "Processes that judge crops for the server.")
        self.stage_seconds = self._histogram(
            "stage_seconds", "A crop's time in each stage.", STAGE_BUCKETS_S, "camera", "stage"
        )
        self.stage = cache(self.stage_seconds.labels)
        """By camera and stage. Looking up labels costs more than observing does."""
        self.decision_seconds = self._histogram(
            "decision_seconds", "From a visit's first usable face to its name.", DECISION_BUCKETS_S, "camera"
        )

    def start_at_zero(self, camera: str) -> None:
        """Prometheus sees no increase in a series whose first sample is already 1."""
        self.crops.labels(camera)
        for outcome in Outcome:
            self.visits.labels(camera, outcome)
        for kind in filter(lambda kind: kind.is_alert, DoorEventKind):
            self.door_events.labels(camera, kind)
        for reason in Reason:
            self.gate_refusals.labels(camera, reason)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"transom_{name}", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"transom_{name}", meaning, labels, registry=self.registry)

    def _histogram(self, name: str, meaning: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
        return Histogram(f"transom_{name}", meaning, labels, buckets=buckets, registry=self.registry)


@contextmanager
def serving_metrics(listener: socket.socket, registry: CollectorRegistry) -> Iterator[int]:
    """Gives the port bound."""
    with _Server(listener) as http:
        http.set_app(make_wsgi_app(registry))
        threading.Thread(target=http.serve_forever, name="metrics", daemon=True).start()
        try:
            yield http.server_port
        finally:
            http.shutdown()


class _Handler(WSGIRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


class _Server(ThreadingMixIn, WSGIServer):
    """On a socket that is bound already. Binding its own, it would also look its address up in the DNS."""

    daemon_threads = True

    def __init__(self, listener: socket.socket) -> None:
        self.server_name, self.server_port = listener.getsockname()[:2]
        super().__init__((self.server_name, self.server_port), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.setup_environ()

    def handle_error(self, *_: object) -> None:
        """Only a client that hangs up gets here: the handler reports a failure of the metrics themselves."""
