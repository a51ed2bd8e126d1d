"""Which cameras may connect, and how each is doing."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from transom_protocol.door.policy import Policy
from transom_protocol.limits import QUIET_AFTER_S
from transom_protocol.messages import Health
from transom_server.storage.cameras import Camera
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import now

log = logging.getLogger(__name__)

STALE_AFTER_S = 30.0
RECENT_VISITS = 10
GAUGES = {
    "connected": "Whether the camera's heartbeats arrive.",
    "last_seen_timestamp_seconds": "When the last heartbeat came, or 0 if none has since the server started.",
    "frames_per_second": "The rate at which the agent handles frames.",
    "valid_depth_ratio": "The share of pixels that have a reading.",
    "sensor_trouble": "Whether the agent reports that its sensor gives no frames.",
    "door_trouble": "Whether the agent reports a fault of its reader, its panel or its relay.",
}


@dataclass(frozen=True)
class CameraStatus:
    """A paired camera, as this server has seen it since it started."""

    camera: str
    connected: bool
    last_seen_at: datetime | None
    health: Health | None
    experts: tuple[str, ...] = ()
    """Those that gave evidence in its last few visits."""

    def gauges(self) -> dict[str, float]:
        """Those of `GAUGES` that are known."""
        values: list[float] = [self.connected, self.last_seen_at.timestamp() if self.last_seen_at else 0]
        if self.health:
            values += [self.health.frames_per_s, self.health.valid_depth, bool(self.health.trouble)]
            values.append(bool(self.health.door_trouble))
        return dict(zip(GAUGES, map(float, values), strict=False))


class ConnectedCameras:
    """Safe to share between threads."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._refreshing = threading.Lock()
        self._revision: int | None = None
        self._refreshed_s = float("-inf")
        self._names_by_key: dict[str, str] = {}
        self._by_name: dict[str, Camera] = {}
        """With their former names, under which a visit may still be under way."""
        self._policies: dict[str, Policy] = {}
        self._heartbeats: dict[str, tuple[float, CameraStatus]] = {}
        """With the status as of then. Several threads ask for every camera's, ten times a second."""
        self._experts: dict[str, tuple[frozenset[str], ...]] = {}
        self._at_work: dict[str, tuple[str, ...]] = {}
        self._lock = threading.Lock()
        self._full_rate: Counter[str] = Counter()

    @property
    def paired(self) -> int:
        return len(self._names_by_key)

    def refresh(self) -> None:
        """Take in pairings, revocations and the doors' settings."""
        with self._refreshing:
            revision = self._gallery.revision()
            if revision != self._revision:
                cameras, with_passes = self._gallery.cameras.all(), self._gallery.rules.doors_with_passes()
                self._policies = {
                    one.first_name: Policy(one.door.settings, has_pass_holders=one.door.id in with_passes)
                    for one in cameras
                }
                self._by_name = self._by_name | {one.name: one for one in cameras}
                self._names_by_key = {one.public_key: one.name for one in cameras if not one.revoked}
                self._revision = revision
            self._refreshed_s = time.monotonic()

    @property
    def revision(self) -> int | None:
        """The gallery's, as last polled."""
        return self._revision

    @property
    def is_current(self) -> bool:
        """Whether the database has answered lately."""
        return self.unrefreshed_s < STALE_AFTER_S

    @property
    def unrefreshed_s(self) -> float:
        """How long ago the database last answered."""
        return time.monotonic() - self._refreshed_s

    def camera_with(self, key: str) -> str | None:
        """The name of the camera that is paired with this public key, in hexadecimal."""
        return self._names_by_key.get(key)

    def first_name(self, camera: str) -> str:
        return known.first_name if (known := self._by_name.get(camera)) else camera

    def policy(self, camera: str) -> Policy:
        """That of its door, as last polled, and with no one in it."""
        return self._policies.get(self.first_name(camera)) or Policy()

    def statuses(self) -> list[CameraStatus]:
        return [self.status(camera) for camera in self._names_by_key.values()]

    def connected(self) -> list[str]:
        return [status.camera for status in self.statuses() if status.connected]

    def status(self, camera: str) -> CameraStatus:
        if camera not in self._heartbeats:
            return CameraStatus(camera, connected=False, last_seen_at=None, health=None)
        (heard_s, status), experts = self._heartbeats[camera], self._at_work.get(camera, ())
        if (silent_s := time.monotonic() - heard_s) >= QUIET_AFTER_S:
            return CameraStatus(camera, False, now() - timedelta(seconds=silent_s), status.health, experts)
        return status if status.experts is experts else replace(status, experts=experts)

    def note_evidence(self, camera: str, evidence: Mapping[str, float]) -> None:
        """Of one visit, by expert."""
        if at_work := frozenset(expert for expert, nats in evidence.items() if nats):
            with self._lock:
                self._experts[camera] = (*self._experts.get(camera, ()), at_work)[-RECENT_VISITS:]
                self._at_work[camera] = tuple(sorted(frozenset[str]().union(*self._experts[camera])))

    def note_health(self, camera: str, health: Health) -> CameraStatus:
        """Returns the status before."""
        before = self.status(camera)
        self._heartbeats[camera] = (
            time.monotonic(),
            CameraStatus(camera, True, now(), health, self._at_work.get(camera, ())),
        )
        if not before.connected:
            log.info("camera %r connected", camera)
        if health.trouble and not (before.health and before.health.trouble):
            log.warning("camera %r has no frames: %r", camera, health.trouble)
        if health.door_trouble and not (before.health and before.health.door_trouble):
            log.warning("the door %r has a fault: %r", camera, health.door_trouble)
        return before

    @contextmanager
    def at_full_rate(self, camera: str) -> Iterator[None]:
        """Meanwhile the camera is not told to slow down: enrolment wants every pose."""
        with self._lock:
            self._full_rate[camera] += 1
        try:
            yield
        finally:
            with self._lock:
                self._full_rate[camera] -= 1

    def is_at_full_rate(self, camera: str) -> bool:
        return self._full_rate[camera] > 0


class CameraGauges(Collector):
    """Read at each scrape, so that a camera never heard from is listed and a revoked one is not."""

    def __init__(self, cameras: ConnectedCameras) -> None:
        self._cameras = cameras

    def collect(self) -> Iterator[GaugeMetricFamily]:
        statuses = self._cameras.statuses()
        for name, meaning in GAUGES.items():
            gauge = GaugeMetricFamily(f"transom_camera_{name}", meaning, labels=["camera"])
            for status in statuses:
                if (value := status.gauges().get(name)) is not None:
                    gauge.add_metric([status.camera], value)
            yield gauge
