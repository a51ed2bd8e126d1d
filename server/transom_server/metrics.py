"""Prometheus metrics. Labels name cameras and reasons, never people."""

from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from transom_server.doors import Doors, DoorStatus
from transom_server.evidence.decision import Outcome
from transom_server.gate.face import Reason

STAGE_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)
DECISION_BUCKETS_S = (0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30)

DOOR_GAUGES: dict[str, tuple[str, Callable[[DoorStatus], float | None]]] = {
    "connected": ("Whether the camera's heartbeats arrive.", lambda door: door.connected),
    "last_seen_timestamp_seconds": (
        "When the last heartbeat came, or 0 if none has since the server started.",
        lambda door: door.last_seen_at.timestamp() if door.last_seen_at else 0,
    ),
    "frames_per_second": (
        "The rate at which the agent handles frames.",
        lambda door: door.health.frames_per_s if door.health else None,
    ),
    "valid_depth_ratio": (
        "The share of pixels that have a reading.",
        lambda door: door.health.valid_depth if door.health else None,
    ),
    "sensor_trouble": (
        "Whether the agent reports that its sensor gives no frames.",
        lambda door: bool(door.health.trouble) if door.health else None,
    ),
}


class Metrics:
    def __init__(self, doors: Doors) -> None:
        self.registry = CollectorRegistry()
        self.registry.register(_DoorCollector(doors))
        ProcessCollector(registry=self.registry)
        self.crops = self._counter("crops", "Crops received.", "camera")
        self.drops = self._counter("crops_dropped", "Crops that were never judged.", "camera", "reason")
        self.gate_refusals = self._counter("gate_refusals", "Crops that were no face.", "camera", "reason")
        self.refused_messages = self._counter("messages_refused", "Unusable messages.", "camera", "reason")
        self.refused_connections = self._counter("connections_refused", "Refused or cut off.", "reason")
        self.visits = self._counter("visits", "Visits, by how they ended.", "camera", "outcome")
        self.unstored_visits = self._counter("visits_unstored", "Visits printed but not stored.", "camera")
        self.waiting_visits = self._gauge("visits_waiting", "Outcomes that wait for the database.")
        self.unprinted_events = self._counter("events_unprinted", "Events that stdout did not take.")
        self.destination_up = self._gauge(
            "destination_up", "Whether a broker or a webhook takes events.", "destination", "host"
        )
        self.outbox_events = self._gauge("outbox_events", "Events not yet delivered.", "destination", "host")
        self.people = self._gauge("people", "People who can be recognised.")
        self.gallery_current = self._gauge("gallery_current", "Whether the database answered lately.")
        self.stage_seconds = self._histogram(
            "stage_seconds", "A crop's time in each stage.", STAGE_BUCKETS_S, "camera", "stage"
        )
        self.decision_seconds = self._histogram(
            "decision_seconds", "From a visit's first usable face to its name.", DECISION_BUCKETS_S, "camera"
        )

    def start_at_zero(self, camera: str) -> None:
        """Prometheus sees no increase in a series whose first sample is already 1."""
        self.crops.labels(camera)
        for outcome in Outcome:
            self.visits.labels(camera, outcome)
        for reason in Reason:
            self.gate_refusals.labels(camera, reason)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"transom_{name}", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"transom_{name}", meaning, labels, registry=self.registry)

    def _histogram(self, name: str, meaning: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
        return Histogram(f"transom_{name}", meaning, labels, buckets=buckets, registry=self.registry)


class _DoorCollector(Collector):
    """Read at each scrape, so that a camera never heard from is listed and a revoked one is not."""

    def __init__(self, doors: Doors) -> None:
        self._doors = doors

    def collect(self) -> Iterator[GaugeMetricFamily]:
        statuses = self._doors.statuses()
        for name, (meaning, read) in DOOR_GAUGES.items():
            gauge = GaugeMetricFamily(f"transom_camera_{name}", meaning, labels=["camera"])
            for door in statuses:
                if (value := read(door)) is not None:
                    gauge.add_metric([door.camera], float(value))
            yield gauge
