"""The server's one handle on the integrations: a decision goes in, and its event goes everywhere."""

import hashlib
import logging
import socket
from collections.abc import Callable, Collection
from datetime import timedelta

from transom_server.events.event import VisitEvent
from transom_server.events.freshness import Freshness
from transom_server.events.outputs.delivery import DeliveryWorker, Destination
from transom_server.events.outputs.mqtt import Mqtt
from transom_server.events.outputs.webhook import Webhook
from transom_server.events.tailgating import TailgatingWatch
from transom_server.metrics import Metrics
from transom_server.settings import IntegrationSettings, PrivacySettings
from transom_server.storage.gallery import Gallery
from transom_server.storage.names import folded
from transom_server.storage.visits import DecidedVisit

log = logging.getLogger(__name__)


class Outputs:
    def __init__(
        self,
        gallery: Gallery,
        settings: IntegrationSettings,
        privacy: PrivacySettings,
        online_cameras: Callable[[], Collection[str]],
        freshness: Freshness,
        metrics: Metrics,
    ) -> None:
        """`online_cameras` gives the names of those that this server hears. Another thread calls it."""
        destinations: list[Destination] = [Webhook(webhook) for webhook in settings.webhooks]
        if settings.mqtt:
            destinations.append(Mqtt(settings.mqtt, gallery, _server_name(gallery), online_cameras))
        self._workers = [DeliveryWorker(gallery.outbox, each, freshness, metrics) for each in destinations]
        self._watch = TailgatingWatch(settings.tailgating)
        self._gallery = gallery
        self._freshness = freshness
        self._settings = settings
        self._privacy = privacy

    def start(self) -> None:
        paired = {folded(camera.name) for camera in self._gallery.cameras.all()}
        for camera in self._settings.tailgating.cameras:
            if folded(camera) not in paired:
                log.warning("tailgating is turned on for %r, but no camera of that name is paired", camera)
        for worker in self._workers:
            worker.start()

    def stop(self) -> None:
        for worker in self._workers:
            worker.stop()

    def record(self, visit: DecidedVisit) -> VisitEvent:
        """Store the visit and queue its event, in one transaction. Never waits for a destination."""
        workers = [each for each in self._workers if each.destination.takes_replayed or not visit.replayed]
        event = self._gallery.visits.record(
            visit,
            tailgating=self._watch.observe(visit),
            keep=self._privacy.keeps_visits,
            destinations=[worker.destination.key for worker in workers],
            reserved_for=timedelta(seconds=self._freshness.left_s(visit.id)),
        )
        for worker in workers:
            worker.add(event)
        return event


def _server_name(gallery: Gallery) -> str:
    """The same after a restart, and different for two servers on one host."""
    folder = hashlib.sha256(bytes(gallery.folder.resolve())).hexdigest()[:6]
    return f"{socket.gethostname().partition('.')[0]}-{folder}"
