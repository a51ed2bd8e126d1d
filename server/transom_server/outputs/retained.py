"""All that the broker should keep, by topic: the doors' states, and Home Assistant's discovery.

None of it is about a person. So a new subscriber never takes an old visit for a new one, and an erasure
leaves nothing on the broker even when no server is running to clear it.
"""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass

import msgspec

from transom_protocol.clock import steady_s
from transom_server.events.door_event import LiveState
from transom_server.outputs.discovery import consent_config, door_configs, lock_configs
from transom_server.outputs.door_states import DoorStates
from transom_server.outputs.topics import OFFLINE, ONLINE, Topics
from transom_server.storage.cameras import Camera
from transom_server.storage.doors import Door
from transom_server.storage.gallery import Gallery

CONSENTS_EVERY_S = 60
RETAINED_LEAVES = ("availability", "occupancy", "health", "state", "server")


@dataclass
class Retained:
    _topics: Topics
    _gallery: Gallery
    _states: DoorStates
    _online_cameras: Callable[[], Collection[str]]
    _consents: str = ""
    consents_due_s: float = 0.0

    def wanted(self, doors: dict[str, list[Camera]], heard: dict[str, str]) -> dict[str, str]:
        """A door is described by the server that its camera last spoke to, whose will then covers it."""
        topics, online = self._topics, self._online_cameras()
        servers = {
            topic.split("/")[-2]: name for topic, name in heard.items() if name and topic.endswith("/server")
        }
        wanted = {topics.status: ONLINE, **consent_config(topics), topics.consent: self._consent_state()}
        for door, cameras in doors.items():
            is_online = any(camera.name in online for camera in cameras)
            if servers.pop(door, topics.server) == topics.server or is_online:
                wanted |= self._of_door(door, cameras, is_online)
        for revoked in servers:
            leaves = (topics.door(revoked, leaf) for leaf in RETAINED_LEAVES)
            entities = (
                *door_configs(topics, revoked, revoked, has_picture=True),
                *lock_configs(topics, revoked, revoked),
            )
            wanted |= dict.fromkeys([*entities, *leaves], "")
        return wanted

    def _of_door(self, door: str, cameras: list[Camera], is_online: bool) -> dict[str, str]:
        topics, stored, names = self._topics, cameras[0].door, [camera.name for camera in cameras]
        return {
            topics.door(door, "server"): topics.server,
            **door_configs(topics, door, stored.name, has_picture=stored.settings.alert_picture),
            topics.door(door, "occupancy"): self._states.occupancy(names),
            **({topics.door(door, "health"): health} if (health := self._states.health(door, names)) else {}),
            **self._lock(door, stored, names),
            topics.door(door, "availability"): ONLINE if is_online else OFFLINE,
        }

    def _lock(self, door: str, stored: Door, cameras: list[str]) -> dict[str, str]:
        """Nothing until an agent with a lock is heard, so that its entities outlast a restart."""
        if not (health := self._states.of_lock(cameras)):
            return {}
        state, takes_commands = LiveState.of(health), stored.settings.mqtt_commands
        configs = lock_configs(
            self._topics,
            door,
            stored.name,
            has_relay=bool(state and state.is_locked is not None),
            has_contact=bool(state and state.is_open is not None),
            takes_commands=takes_commands,
        )
        settings = {key: getattr(stored.settings, key) for key in ("mode", "locked_down", "hold_until")}
        payload = msgspec.json.encode((vars(state) if state else {}) | settings).decode()
        return {**configs, self._topics.door(door, "state"): payload}

    def _consent_state(self) -> str:
        """Counts and a date, with no one's name or id."""
        if steady_s() >= self.consents_due_s:
            people = self._gallery.people
            expiring, first = people.expiring()
            state = {
                "expiring": expiring,
                "expired": people.count_expired(),
                "suspended": people.count_suspended(),
            }
            self._consents = json.dumps(state | {"next_expiry": first.isoformat() if first else None})
            self.consents_due_s = steady_s() + CONSENTS_EVERY_S
        return self._consents
