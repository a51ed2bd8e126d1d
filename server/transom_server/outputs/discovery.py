"""The messages from which Home Assistant makes its devices and entities, by topic. Pure.

An empty payload makes the broker drop a retained message, and Home Assistant its entity.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from transom_protocol.door.state import DoorEventKind
from transom_server.outputs.delivery import EVENT_TYPES
from transom_server.outputs.topics import Topics, slug

ON, OFF = "ON", "OFF"
NO_STATE = "None"
"""Home Assistant shows a sensor with this payload as unknown."""

VISIT_ATTRIBUTES = (
    *("event_type", "version", "id", "camera", "started_at", "decided_at", "outcome", "reason"),
    *("score", "allowed", "tailgating", "replayed", "late", "access", "granted", "badge", "door", "door_id"),
)
"""Home Assistant keeps these until the next visit, and nothing can take them back. So none says who came."""
VISIT_TEMPLATE = (
    "{{ {" + ", ".join(f"'{key}': value_json.{key}" for key in VISIT_ATTRIBUTES) + "} | tojson }}"
)


SENT_AT = '"sent_at": "{{ utcnow().isoformat() }}"'
COMMAND = '{"command": "{{ value }}", ' + SENT_AT + "}"
HOLD = '{"command": "hold", "until": "{{ (utcnow() + timedelta(hours=1)).isoformat() }}", ' + SENT_AT + "}"
ALARMS = {
    "forced_open": ("Forced open", "problem"),
    "held_open": ("Held open", "problem"),
    "tamper": ("Tamper", "tamper"),
    "fire": ("Fire alarm", "safety"),
}


@dataclass(frozen=True)
class _Device:
    """A door. None of it is about a person, so the broker may keep it."""

    topics: Topics
    door: str
    name: str

    def topic(self, leaf: str) -> str:
        return self.topics.door(self.door, leaf)

    def entity(
        self, path: str, name: str, *, key: str = "", exists: bool = True, **fields: Any
    ) -> dict[str, str]:
        """`path` is `COMPONENT/KEY`, or else the component alone."""
        device, (component, *keys) = f"{slug(self.topics.prefix)}_{self.door}", path.split("/")
        config = {
            "name": name,
            "unique_id": f"{device}_{key or keys[0]}",
            **fields,
            **_device(device, self.name, "Door"),
            "availability": [{"topic": self.topics.status}, {"topic": self.topic("availability")}],
            "availability_mode": "all",
        }
        topic = "/".join([self.topics.discovery_prefix, component, device, *keys, "config"])
        return {topic: json.dumps(config) if exists else ""}

    def diagnostic(self, path: str, name: str, leaf: str = "health", **fields: Any) -> dict[str, str]:
        shown = f"{{{{ value_json.{path.partition('/')[2]} }}}}"
        return self.entity(
            path,
            name,
            entity_category="diagnostic",
            state_topic=self.topic(leaf),
            value_template=shown,
            **fields,
        )

    def flag(
        self, path: str, name: str, field: str, on: str = ON, off: str = OFF, **fields: Any
    ) -> dict[str, str]:
        shown = f"{{{{ '{on}' if value_json.{field} else '{off}' }}}}"
        return self.entity(path, name, state_topic=self.topic("state"), value_template=shown, **fields)


@lru_cache(maxsize=4096)  # Asked for before each event.
def door_configs(topics: Topics, door: str, door_name: str, *, has_picture: bool) -> Mapping[str, str]:
    device = _Device(topics, door, door_name)
    topic, entity, diagnostic = device.topic, device.entity, device.diagnostic
    visits: dict[str, Any] = {"event_types": EVENT_TYPES, "value_template": VISIT_TEMPLATE}
    return {
        **entity("event", "Visit", key="visit", state_topic=topic("visit"), **visits),
        **entity("sensor", "Last person", key="person", state_topic=topic("person"), icon="mdi:account"),
        **entity(
            "binary_sensor/occupancy", "Occupancy", state_topic=topic("occupancy"), device_class="occupancy"
        ),
        **entity(
            "image/picture",
            "Last alert",
            exists=has_picture,
            image_topic=topic("picture"),
            content_type="image/jpeg",
        ),
        **diagnostic(
            "sensor/frames_per_s", "Frame rate", unit_of_measurement="fps", state_class="measurement"
        ),
        **diagnostic("sensor/valid_depth", "Valid depth", unit_of_measurement="%", state_class="measurement"),
        **diagnostic("sensor/version", "Agent version"),
        **diagnostic("binary_sensor/trouble", "Sensor trouble", device_class="problem"),
        **diagnostic("binary_sensor/door_trouble", "Door trouble", device_class="problem"),
    }


@lru_cache(maxsize=4096)
def lock_configs(
    topics: Topics,
    door: str,
    door_name: str,
    *,
    has_relay: bool = False,
    has_contact: bool = False,
    takes_commands: bool = False,
) -> Mapping[str, str]:
    """For a door with a relay or a panel. Home Assistant has no lock that only shows its state."""
    device = _Device(topics, door, door_name)
    commands: dict[str, Any] = {"command_topic": device.topic("command"), "command_template": COMMAND}
    lock = commands | {"payload_lock": "lock", "payload_unlock": "unlock"}
    switch = commands | {
        "payload_on": "lock_down",
        "payload_off": "lift_lockdown",
        "state_on": ON,
        "state_off": OFF,
    }
    hold = commands | {"command_template": HOLD}
    configs = {
        **device.entity(
            "event/door", "Door event", state_topic=device.topic("event"), event_types=[*DoorEventKind]
        ),
        **device.flag("lock/lock", "Lock", "is_locked", "LOCKED", "UNLOCKED", exists=has_relay, **lock),
        **device.flag("binary_sensor/open", "Door", "is_open", exists=has_contact, device_class="door"),
        **device.flag("binary_sensor/locked_down", "Locked down", "locked_down"),
        **device.flag("switch/lockdown", "Lockdown", "locked_down", exists=takes_commands, **switch),
        **device.entity("button/hold", "Hold open for an hour", exists=has_relay and takes_commands, **hold),
        **device.diagnostic("sensor/mode", "Mode", "state"),
    }
    for field, (name, kind) in ALARMS.items():
        configs |= device.flag(f"binary_sensor/{field}", name, field, device_class=kind)
    return configs


def consent_config(topics: Topics) -> dict[str, str]:
    device = f"{slug(topics.prefix)}-site"  # A door's id has an underscore there.
    config = {
        "name": "Consent expiring",
        "unique_id": f"{device}_consent",
        "device_class": "problem",
        "state_topic": topics.consent,
        "value_template": f"{{{{ '{ON}' if value_json.expiring or value_json.expired else '{OFF}' }}}}",
        "json_attributes_topic": topics.consent,
        **_device(device, "Transom", "Site"),
    }
    return {f"{topics.discovery_prefix}/binary_sensor/{device}/consent/config": json.dumps(config)}


def person_config(topics: Topics, person_id: str, name: str) -> tuple[str, str]:
    device = f"{slug(topics.prefix)}-person-{person_id}"
    config = {
        "name": "Last door",
        "unique_id": f"{device}_door",
        "icon": "mdi:door",
        "state_topic": topics.person(person_id),
        "value_template": "{{ value_json.camera }}",
        "json_attributes_topic": topics.person(person_id),
        **_device(device, name, "Person"),
    }
    return f"{topics.discovery_prefix}/sensor/{device}/config", json.dumps(config)


def _device(identifier: str, name: str, model: str) -> dict[str, Any]:
    device = {"identifiers": [identifier], "name": name, "manufacturer": "Transom", "model": model}
    return {"device": device, "origin": {"name": "Transom"}}
