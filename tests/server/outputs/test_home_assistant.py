import json
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from jinja2.nativetypes import NativeEnvironment

from tests.daemons import eventually
from tests.galleries import STRANGER, add, decided, door_id, let_expire, library, recognised
from tests.server.outputs.home import DOOR, retained
from transom_protocol.messages import Health
from transom_server.operations.actor import Actor
from transom_server.operations.doors import configure_door
from transom_server.operations.erasure import erase_person
from transom_server.operations.people import amend_person
from transom_server.outputs import door_states
from transom_server.recognition.gate.face import Admission, Reason, Refusal
from transom_server.storage.schema import now

BLUEPRINTS = Path(__file__).parents[3] / "deploy/home-assistant"


def config(home, path):
    return home.events(f"homeassistant/{path}/config", 1)[-1]


def state(home, entity):
    """What Home Assistant would show."""
    payload = eventually(lambda: home.on(entity["state_topic"]))[-1]
    if "value_template" not in entity:
        return payload
    return NativeEnvironment().from_string(entity["value_template"]).render(value_json=json.loads(payload))


def test_a_door_is_occupied_while_someone_is_seen_live(announce, mqtt, home, monkeypatch):
    states = announce(mqtt=mqtt).door_states
    occupancy = config(home, "binary_sensor/transom_front/occupancy")
    monkeypatch.setattr(door_states, "VACANT_AFTER_S", 600)
    states.see(Admission("front", 1, Refusal(Reason.NOT_A_FACE), replayed=False))
    states.see(Admission("front", 2, Refusal(Reason.OBSCURED), replayed=True))
    assert states.occupancy("front") == state(home, occupancy) == "OFF"
    states.see(Admission("front", 3, Refusal(Reason.OBSCURED), replayed=False))
    eventually(lambda: state(home, occupancy) == "ON")
    monkeypatch.setattr(door_states, "VACANT_AFTER_S", 0)
    eventually(lambda: state(home, occupancy) == "OFF")


def test_diagnostics_show_trouble_at_once_and_not_each_wobble(announce, mqtt, home):
    health = {"front": Health("0.2", 29.8, 0.91)}
    states = announce(mqtt=mqtt, health=health).door_states
    sensors = [
        config(home, f"sensor/transom_front/{key}") for key in ("frames_per_s", "valid_depth", "version")
    ]
    assert [str(state(home, sensor)) for sensor in sensors] == ["30", "91", "0.2"]
    health["front"] = Health("0.2", 27, 0.8)
    assert [states.health("front", ["front"])] == home.on(f"{DOOR}/health")
    health["front"] = Health("0.2", 0, 0, trouble="unplugged")
    eventually(lambda: state(home, config(home, "binary_sensor/transom_front/trouble")) == "ON")
    health["front"] = Health("0.2", 0, 0, trouble="unplugged", door_trouble="no reader")
    eventually(lambda: state(home, config(home, "binary_sensor/transom_front/door_trouble")) == "ON")


def test_a_picture_comes_before_its_alert_and_is_not_retained(announce, mqtt, broker, home, gallery):
    outputs = announce(mqtt=mqtt)
    eventually(home.available)
    assert not any("image" in topic for topic in retained(broker))
    configure_door(Actor(gallery), door_id(gallery, "front"), alert_picture=True)
    path = "homeassistant/image/transom_front/picture/config"
    topic = json.loads(eventually(lambda: home.on(path)[-1]))["image_topic"]
    outputs.pictures.keep((visit := decided(STRANGER)).id, b"a JPEG")
    outputs.record(visit)
    home.events(f"{DOOR}/visit", 1)
    assert [
        (each.topic, each.payload == b"a JPEG")
        for each in home.messages
        if each.topic in (topic, f"{DOOR}/visit")
    ] == [
        (topic, True),
        (f"{DOOR}/visit", False),
    ]
    assert topic not in retained(broker)


def test_only_who_opts_in_has_a_sensor_and_the_broker_keeps_nothing_of_it(
    announce, mqtt, broker, home, gallery, ada
):
    bo, outputs = add(gallery, "Bo"), announce(mqtt=mqtt)
    amend_person(Actor(gallery), ada.id, home_assistant=True)
    sensor = config(home, path := f"sensor/transom-person-{ada.id}")
    assert sensor["device"]["name"] == ada.name
    outputs.record(decided(recognised(bo)))
    outputs.record(decided(recognised(ada)))
    assert state(home, sensor) == "front"
    assert not any(bo.id in message.topic for message in home.messages)
    assert not any(trace in str(retained(broker)) for trace in ("Ada", ada.id))

    home.client.publish("homeassistant/status", "online")
    assert home.events(f"homeassistant/{path}/config", 2) == [sensor, sensor]
    amend_person(Actor(gallery), ada.id, home_assistant=False)
    eventually(lambda: home.on(f"homeassistant/{path}/config")[-1] == "")


def test_a_sensor_goes_though_its_person_was_erased_while_no_server_ran(announce, mqtt, home, gallery, ada):
    amend_person(Actor(gallery), ada.id, home_assistant=True)
    erase_person(Actor(gallery), ada.id)
    announce(mqtt=mqtt)
    topic = f"homeassistant/sensor/transom-person-{ada.id}/config"
    eventually(lambda: home.on(topic)[-1:] == [""])
    assert "Ada" not in str(home.on(topic))


def test_a_warning_comes_before_a_consent_expires_and_names_no_one(announce, mqtt, home, gallery, ada):
    announce(mqtt=mqtt)
    warning = config(home, "binary_sensor/transom-site/consent")
    assert state(home, warning) == "OFF"
    bo = add(gallery, "Bo", days=29)
    eventually(lambda: state(home, warning) == "ON")
    expected = {"expiring": 1, "expired": 0, "suspended": 0, "next_expiry": bo.consent.expires_at.isoformat()}
    assert home.events(warning["json_attributes_topic"], 2)[-1] == expected
    let_expire(gallery, bo)
    assert home.events(warning["state_topic"], 3)[-1] == {
        "expiring": 0,
        "expired": 1,
        "suspended": 1,
        "next_expiry": None,
    }
    library(gallery).forget("Bo")
    library(gallery).access.suspend(ada.name, "on leave")
    expected = {"expiring": 0, "expired": 0, "suspended": 1, "next_expiry": None}
    eventually(lambda: home.events(warning["state_topic"], 4)[-1] == expected)
    assert state(home, warning) == "OFF"


def acts(name, payload, states=None, **inputs):
    """Whether the blueprint's conditions hold, with the few functions that they take from Home Assistant."""
    yaml = pytest.importorskip("yaml")
    loader = type("Loader", (yaml.SafeLoader,), {})
    loader.add_constructor("!input", lambda _, node: inputs.get(node.value))
    blueprint = yaml.load((BLUEPRINTS / name).read_text(), loader)
    templates = NativeEnvironment(trim_blocks=True)
    templates.filters["states"] = (states or {}).get
    templates.globals |= {"now": now, "as_timestamp": lambda at: now().fromisoformat(str(at)).timestamp()}
    known = {"trigger": SimpleNamespace(payload_json=payload), **blueprint.get("variables", {})}
    answers = [
        templates.from_string(each["value_template"]).render(known) for each in blueprint["conditions"]
    ]
    return all(str(answer).strip() == "True" for answer in answers)


def test_the_blueprints_unlock_only_with_every_condition_and_tell_of_a_tailgater(announce, mqtt, home, ada):
    outputs = announce(mqtt=mqtt, tailgating={"cameras": ["front"]})
    for decision in (STRANGER, recognised(ada), STRANGER):
        outputs.record(decided(decision))
    stranger, known, tailgater = home.events(f"{DOOR}/visit", 3)
    assert tailgater["event_type"] == "tailgating"
    assert [acts("stranger.yaml", each) for each in (stranger, known, tailgater)] == [True, False, True]

    def unlocks(phone="home", people=(ada.name,), face_alone=False, **changed):
        payload = known | {"decided_at": now().isoformat()} | changed
        inputs = {"people": people, "second_factor": ["person.ada"], "face_alone": face_alone}
        return acts("unlock.yaml", payload, {"person.ada": phone}, **inputs)

    assert all([unlocks(), unlocks(people=[ada.id]), unlocks("away", face_alone=True)])
    assert unlocks("away", badge_holder_id=ada.id)
    assert not any([unlocks("away"), unlocks(people=["Bo"]), unlocks(people=f"{ada.name}m")])
    assert not any([unlocks(allowed=False), unlocks(replayed=True), unlocks(event_type="late")])
    assert not unlocks(decided_at=(now() - timedelta(seconds=11)).isoformat())
