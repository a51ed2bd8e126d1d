"""The server's one handle on the integrations: a decision goes in, and its event goes everywhere."""

import hashlib
import logging
import socket
from collections.abc import Callable, Collection
from datetime import timedelta

from transom_server.events import VisitEvent
from transom_server.freshness import Freshness
from transom_server.integrations.courier import Courier, Destination
from transom_server.integrations.mqtt import Mqtt
from transom_server.integrations.settings import IntegrationSettings
from transom_server.integrations.tailgating import TailgatingWatch
from transom_server.integrations.webhook import Webhook
from transom_server.metrics import Metrics
from transom_server.storage.gallery import Gallery
from transom_server.storage.housekeeping import PrivacySettings
from transom_server.storage.names import folded
from transom_server.storage.visits import DecidedVisit

log = logging.getLogger(__name__)


class Announcer:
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
        self._couriers = [Courier(gallery.outbox, each, freshness, metrics) for each in destinations]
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
        for courier in self._couriers:
            courier.start()

    def stop(self) -> None:
        for courier in self._couriers:
            courier.stop()

    def record(self, visit: DecidedVisit) -> VisitEvent:
        """Store the visit and queue its event, in one transaction. Never waits for a destination."""
        couriers = [each for each in self._couriers if each.destination.takes_replayed or not visit.replayed]
        event = self._gallery.visits.record(
            visit,
            tailgating=self._watch.observe(visit),
            keep=self._privacy.keeps_visits,
            destinations=[courier.destination.key for courier in couriers],
            reserved_for=timedelta(seconds=self._freshness.left_s(visit.id)),
        )
        for courier in couriers:
            courier.add(event)
        return event


def _server_name(gallery: Gallery) -> str:
    """The same after a restart, and different for two servers on one host."""
    folder = hashlib.sha256(bytes(gallery.folder.resolve())).hexdigest()[:6]
    return f"{socket.gethostname().partition('.')[0]}-{folder}"
