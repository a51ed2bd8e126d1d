"""Events out and commands in over MQTT. It keeps the broker's retained messages current too."""

import json
import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from transom_protocol.log_once import LogOnce
from transom_server.events.door_event import DoorEvent, Event
from transom_server.events.event import Freshness, VisitEvent
from transom_server.events.pictures import AlertPictures
from transom_server.outputs.broker import BrokerSession, RefusedByBroker
from transom_server.outputs.delivery import Unreachable, event_type
from transom_server.outputs.discovery import NO_STATE
from transom_server.outputs.door_states import DoorStates
from transom_server.outputs.person_sensors import PersonSensors
from transom_server.outputs.retained import Retained
from transom_server.outputs.topics import OFFLINE, ONLINE, Topics, slug
from transom_server.settings import MqttSettings
from transom_server.storage.cameras import Camera
from transom_server.storage.gallery import Gallery
from transom_server.storage.outbox import OUTBOX_TERM

log = logging.getLogger(__name__)

COMMANDS_AT_ONCE = 32


class Mqtt:
    key = "mqtt"

    def __init__(
        self,
        settings: MqttSettings,
        gallery: Gallery,
        server: str,
        online_cameras: Callable[[], Collection[str]],
        states: DoorStates,
        pictures: AlertPictures,
        obey: Callable[[str, bytes], None],
    ) -> None:
        self.host = settings.host
        self.label = f"MQTT broker at {settings.host}"
        self.takes_replayed = settings.replayed
        self._settings = settings
        self._gallery = gallery
        self._pictures = pictures
        self._obey, self._obeying = obey, threading.Semaphore(COMMANDS_AT_ONCE)
        self._topics = Topics(settings.prefix, settings.discovery_prefix, slug(server))
        self._retained = Retained(self._topics, gallery, states, online_cameras)
        self._person_sensors = PersonSensors(gallery, self._topics)
        self._session: BrokerSession | None = None
        self._published: dict[str, str] = {}
        self._barred = LogOnce(log)
        self._revision: int | None = None
        self._levels: dict[str | None, str] = {}
        """Each door's level in the topics, by its id."""
        self._doors: dict[str, list[Camera]] = {}
        """The paired cameras, by their door's level."""
        self._shown: dict[str, str] = {}
        """The id of the person whom each door's sensor shows."""
        self._pictured_event = ""
        self._home_assistant_is_new = True

    def prepare(self) -> None:
        session = self._connected()
        # Read before the cameras, so that a door that another server just announced is among them.
        heard = session.heard.copy()
        self._home_assistant_is_new |= session.heard.pop(self._topics.birth, None) == ONLINE
        self._follow_gallery(session)
        wanted = self._retained.wanted(self._doors, heard)
        self._clear_sensors_taken_over(session, heard, wanted)
        for topic, payload in wanted.items():
            overwritten = payload == ONLINE and session.heard.get(topic) == OFFLINE
            if overwritten or self._published.get(topic) != payload:
                self._offer(session, topic, payload, retain=True)
        self._published = wanted

    def send(self, event: Event, freshness: Freshness) -> None:
        session, door = self._connected(), self._levels.get(event.door_id) or slug(event.camera)
        if isinstance(event, DoorEvent):  # An alert is worth having however late it is.
            fields = (event if freshness.left_s(event.id) else event.as_late()).model_dump(mode="json")
            payload = json.dumps({"event_type": event.kind, **fields})
            session.publish(self._topics.door(door, "event"), payload, expiry_s=OUTBOX_TERM.total_seconds())
            return
        if fresh_for_s := freshness.left_s(event.id):
            self._send_picture(session, door, event, fresh_for_s)
            session.ping()  # A frozen broker would take the event for new whenever it came to read it.
        if not (fresh_for_s := freshness.left_s(event.id)):
            late = _payload(event.as_late())
            session.publish(self._topics.door(door, "late"), late, expiry_s=OUTBOX_TERM.total_seconds())
            return
        session.publish(self._topics.door(door, "visit"), _payload(event), expiry_s=fresh_for_s)
        if event.person and event.person_id and (fresh_for_s := freshness.left_s(event.id)):
            self._shown[door] = event.person_id
            with suppress(Unreachable):  # The event has arrived, and must not be sent again for this.
                self._offer(session, self._topics.door(door, "person"), event.person, expiry_s=fresh_for_s)
                if sighting := self._person_sensors.sighting(event):
                    self._offer(session, *sighting, expiry_s=fresh_for_s)

    def close(self) -> None:
        if self._session:
            self._session.close()
            self._session = None

    def _hear_command(self, topic: str, payload: bytes) -> None:
        """Each on a thread of its own, since an unlock waits for its door. A flood is dropped."""

        def obey(door_id: str) -> None:
            try:
                self._obey(door_id, payload)
            finally:
                self._obeying.release()

        for door_id, level in self._levels.items():
            is_its = door_id and topic == self._topics.door(level, "command")
            if is_its and self._obeying.acquire(blocking=False):
                threading.Thread(target=obey, args=(door_id,), name="command", daemon=True).start()

    def _send_picture(self, session: BrokerSession, door: str, event: VisitEvent, expiry_s: float) -> None:
        """Before its alert, so that an automation finds it. Only once: a broker may hang up on its size."""
        if event.id != self._pictured_event and (jpeg := self._pictures.to_send_with(event)):
            self._pictured_event = event.id
            self._offer(session, self._topics.door(door, "picture"), jpeg, expiry_s=expiry_s)

    def _connected(self) -> BrokerSession:
        if self._session and not self._session.lost:
            return self._session
        self.close()
        topics = self._topics
        session = BrokerSession(self._settings, f"transom-{topics.server}", will=(topics.status, OFFLINE))
        try:
            session.open(
                [topics.status, topics.birth, topics.door("+", "server"), topics.door("+", "availability")]
            )
            session.follow(topics.door("+", "command"), self._hear_command)
            # By the time this is acknowledged, the broker has sent what it retains on those topics.
            session.publish(topics.status, ONLINE, retain=True)
        except Unreachable:
            session.close()
            raise
        self._session, self._published = session, {topics.status: ONLINE}
        self._home_assistant_is_new = True
        return session

    def _follow_gallery(self, session: BrokerSession) -> None:
        revision = self._gallery.revision()
        if revision == self._revision and not self._home_assistant_is_new:
            return
        self._person_sensors.announce(partial(self._offer, session), afresh=self._home_assistant_is_new)
        self._home_assistant_is_new, self._retained.consents_due_s = False, 0.0
        self._levels = {door.id: slug(door.first_name) for door in self._gallery.doors.all()}
        doors = defaultdict(list)
        for camera in self._gallery.cameras.all():
            if not camera.revoked:
                doors[slug(camera.door.first_name)].append(camera)
        self._doors = dict(doors)
        if self._revision is None:  # Whom the sensors were given before this start is not known.
            self._shown = dict.fromkeys(self._doors, "")
        enrolled = self._gallery.people.names(self._shown.values())
        for door in [door for door, person_id in self._shown.items() if person_id not in enrolled]:
            self._offer(session, self._topics.door(door, "person"), NO_STATE)
            del self._shown[door]
        self._revision = revision

    def _clear_sensors_taken_over(
        self, session: BrokerSession, heard: dict[str, str], wanted: dict[str, str]
    ) -> None:
        """This server cannot know whom another showed at a door, and so could not clear them if erased."""
        for door in self._doors:
            topic = self._topics.door(door, "server")
            if (
                topic in wanted
                and topic not in self._published
                and heard.get(topic, wanted[topic]) != wanted[topic]
            ):
                self._offer(session, self._topics.door(door, "person"), NO_STATE)

    def _offer(
        self,
        session: BrokerSession,
        topic: str,
        payload: str | bytes,
        *,
        retain: bool = False,
        expiry_s: float | None = None,
    ) -> None:
        """An account that is barred from this topic can still carry events."""
        try:
            session.publish(topic, payload, retain=retain, expiry_s=expiry_s)
        except RefusedByBroker as error:
            self._barred.warning(topic, "%s: %s: %s", self.label, topic, error)


def _payload(event: VisitEvent) -> str:
    return json.dumps({"event_type": event_type(event), **event.model_dump(mode="json")})
