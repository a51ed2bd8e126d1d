"""The messages from which Home Assistant makes its devices and entities, by topic. Pure.

An empty payload makes the broker drop a retained message, and Home Assistant its entity.
"""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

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


@lru_cache(maxsize=4096)  # Asked for before each event.
def door_configs(topics: Topics, door: str, door_name: str, *, has_picture: bool) -> Mapping[str, str]:
    """None of it is about a person, so the broker may keep it."""
    device = f"{slug(topics.prefix)}_{door}"
    shared = {
        **_device(device, door_name, "Door"),
        "availability": [{"topic": topics.status}, {"topic": topics.door(door, "availability")}],
        "availability_mode": "all",
    }

    def entity(key: str, name: str, **fields: Any) -> str:
        return json.dumps({"name": name, "unique_id": f"{device}_{key}", **fields, **shared})

    def path(component: str, *key: str) -> str:
        return "/".join([topics.discovery_prefix, component, device, *key, "config"])

    def diagnostic(component: str, key: str, name: str, **fields: Any) -> dict[str, str]:
        fields |= {
            "state_topic": topics.door(door, "health"),
            "value_template": f"{{{{ value_json.{key} }}}}",
        }
        return {path(component, key): entity(key, name, entity_category="diagnostic", **fields)}

    picture = entity(
        "picture", "Last alert", image_topic=topics.door(door, "picture"), content_type="image/jpeg"
    )
    return {
        path("event"): entity(
            "visit",
            "Visit",
            state_topic=topics.door(door, "visit"),
            event_types=EVENT_TYPES,
            value_template=VISIT_TEMPLATE,
        ),
        path("sensor"): entity(
            "person", "Last person", state_topic=topics.door(door, "person"), icon="mdi:account"
        ),
        path("binary_sensor", "occupancy"): entity(
            "occupancy", "Occupancy", state_topic=topics.door(door, "occupancy"), device_class="occupancy"
        ),
        path("image", "picture"): picture if has_picture else "",
        **diagnostic(
            "sensor", "frames_per_s", "Frame rate", unit_of_measurement="fps", state_class="measurement"
        ),
        **diagnostic(
            "sensor", "valid_depth", "Valid depth", unit_of_measurement="%", state_class="measurement"
        ),
        **diagnostic("sensor", "version", "Agent version"),
        **diagnostic("binary_sensor", "trouble", "Sensor trouble", device_class="problem"),
        **diagnostic("binary_sensor", "door_trouble", "Door trouble", device_class="problem"),
    }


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
