"""Every destination that the settings name, each with a worker that delivers its part of the outbox."""

import hashlib
import logging
import socket
from collections.abc import Callable, Collection
from datetime import datetime, timedelta

from sqlalchemy import Connection

from transom_protocol.door.state import DoorEventKind
from transom_protocol.messages import Health
from transom_server.events.door_event import DoorEvent, Event
from transom_server.events.event import Freshness, VisitEvent
from transom_server.events.feed import Feed
from transom_server.events.pictures import AlertPictures
from transom_server.metrics import Metrics
from transom_server.outputs.delivery import DeliveryWorker, Destination
from transom_server.outputs.door_states import DoorStates
from transom_server.outputs.mqtt import Mqtt
from transom_server.outputs.webhook import Webhook
from transom_server.settings import IntegrationSettings
from transom_server.storage.gallery import Gallery
from transom_server.storage.outbox import enqueue

log = logging.getLogger(__name__)


class Outputs:
    def __init__(
        self,
        gallery: Gallery,
        settings: IntegrationSettings,
        online_cameras: Callable[[], Collection[str]],
        freshness: Freshness,
        metrics: Metrics,
        health_of: Callable[[str], Health | None],
        obey: Callable[[str, bytes], None],
        *,
        keeps_log: bool = True,
    ) -> None:
        """`online_cameras` gives the names of those that this server hears. Another thread calls it.

        `obey` takes a door's id and a command that came over MQTT.
        """
        self.door_events: Feed[DoorEvent] = Feed()
        self._gallery, self._metrics, self._keeps_log = gallery, metrics, keeps_log
        self.pictures = AlertPictures()
        destinations: list[Destination] = [Webhook(webhook, self.pictures) for webhook in settings.webhooks]
        self.door_states = DoorStates(health_of, replayed_too=bool(settings.mqtt and settings.mqtt.replayed))
        if settings.mqtt:
            destinations.append(
                Mqtt(
                    settings.mqtt,
                    gallery,
                    _server_name(gallery),
                    online_cameras,
                    self.door_states,
                    self.pictures,
                    obey,
                )
            )
        self.workers = [DeliveryWorker(gallery.outbox, each, freshness, metrics) for each in destinations]
        self._freshness = freshness

    def start(self) -> None:
        for worker in self.workers:
            worker.start()

    def stop(self) -> None:
        for worker in self.workers:
            worker.stop()

    def enqueue(self, connection: Connection, event: VisitEvent) -> None:
        """A refused badge is a door's event too."""
        self._enqueue(connection, event)
        if refusal := DoorEvent.of_refusal(event):
            self._freshness.share(refusal.id, event.id)
            camera = self._gallery.cameras.find(event.camera)
            self._store(connection, refusal, camera.first_name if camera else event.camera)

    def deliver(self, event: VisitEvent) -> None:
        """Once its transaction has committed. Never waits for a destination."""
        for worker in self._takers(event):
            worker.add(event)
        if refusal := DoorEvent.of_refusal(event):
            self._announce(refusal)

    def record_door_event(
        self, event_id: str, camera_first_name: str, kind: DoorEventKind, at: datetime, happened_s: float
    ) -> None:
        """Store it and send it on, unless it is stored already. `happened_s` is on the steady clock."""
        self._freshness.start(event_id, happened_s)
        with self._gallery.database.writing() as connection:
            camera = self._gallery.cameras.first_named(camera_first_name)
            if not camera or self._gallery.door_events.has(event_id):
                return
            event = DoorEvent(
                id=event_id,
                kind=kind,
                alert=kind.is_alert,
                camera=camera.name,
                door=camera.door.name,
                door_id=camera.door.id,
                happened_at=at,
                late=not self._freshness.left_s(event_id),
            )
            self._store(connection, event, camera_first_name)
        if event.alert:
            log.warning("the door %r: %s", event.door, kind)
        self._announce(event)

    def _store(self, connection: Connection, event: DoorEvent, camera_first_name: str) -> None:
        if self._gallery.door_events.has(event.id):
            return
        if self._keeps_log:
            self._gallery.door_events.add(event, camera_first_name)
        self._enqueue(connection, event)

    def _announce(self, event: DoorEvent) -> None:
        for worker in self.workers:
            worker.add(event)
        self._metrics.door_events.labels(event.camera, event.kind).inc()
        self.door_events.publish(event)

    def _enqueue(self, connection: Connection, event: Event) -> None:
        keys = [worker.destination.key for worker in self._takers(event)]
        enqueue(connection, event, keys, timedelta(seconds=self._freshness.left_s(event.id)))

    def _takers(self, event: Event) -> list[DeliveryWorker]:
        is_replayed = isinstance(event, VisitEvent) and event.replayed
        return [each for each in self.workers if each.destination.takes_replayed or not is_replayed]


def _server_name(gallery: Gallery) -> str:
    """The same after a restart, and different for two servers on one host."""
    folder = hashlib.sha256(bytes(gallery.folder.resolve())).hexdigest()[:6]
    return f"{socket.gethostname().partition('.')[0]}-{folder}"
