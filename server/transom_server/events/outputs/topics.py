"""MQTT's topics, and the messages from which Home Assistant makes a device for each door. Pure."""

import hashlib
import json
import re
from dataclasses import dataclass

from transom_server.events.outputs.delivery import EVENT_TYPES

ONLINE, OFFLINE = "online", "offline"
NO_STATE = "None"
"""Home Assistant shows a sensor with this payload as unknown."""

VISIT_ATTRIBUTES = (
    *("event_type", "version", "id", "camera", "started_at", "decided_at", "outcome", "reason"),
    *("score", "allowed", "tailgating", "replayed", "late", "access", "granted", "badge"),
)
"""Home Assistant keeps these until the next visit, and nothing can take them back. So none says who came."""
VISIT_TEMPLATE = (
    "{{ {" + ", ".join(f"'{key}': value_json.{key}" for key in VISIT_ATTRIBUTES) + "} | tojson }}"
)


def slug(name: str) -> str:
    """Free text as one topic level that is also a Home Assistant id. Different names stay different."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    return name if plain == name else f"{plain[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class Topics:
    prefix: str
    discovery_prefix: str
    server: str

    @property
    def status(self) -> str:
        return f"{self.prefix}/servers/{self.server}/status"

    def door(self, door: str, leaf: str) -> str:
        return f"{self.prefix}/doors/{door}/{leaf}"

    def retained(self, door: str, camera: str, online: bool) -> dict[str, str]:
        """All that the broker keeps about a door. None of it is about a person."""
        device = self._device_id(door)
        shared = {
            "device": {"identifiers": [device], "name": camera, "manufacturer": "Transom", "model": "Door"},
            "origin": {"name": "Transom"},
            "availability": [{"topic": self.status}, {"topic": self.door(door, "availability")}],
            "availability_mode": "all",
        }
        visit = {
            "name": "Visit",
            "unique_id": f"{device}_visit",
            "state_topic": self.door(door, "visit"),
            "event_types": EVENT_TYPES,
            "value_template": VISIT_TEMPLATE,
        }
        person = {
            "name": "Last person",
            "unique_id": f"{device}_person",
            "state_topic": self.door(door, "person"),
            "icon": "mdi:account",
        }
        return {
            self.door(door, "server"): self.server,
            self._config("event", door): json.dumps(visit | shared),
            self._config("sensor", door): json.dumps(person | shared),
            self.door(door, "availability"): ONLINE if online else OFFLINE,
        }

    def cleared(self, door: str) -> dict[str, str]:
        """An empty payload makes the broker drop a retained message, and Home Assistant its entity."""
        return dict.fromkeys(reversed(self.retained(door, door, online=False)), "")

    def _device_id(self, door: str) -> str:
        return f"{slug(self.prefix)}_{door}"

    def _config(self, component: str, door: str) -> str:
        return f"{self.discovery_prefix}/{component}/{self._device_id(door)}/config"
