"""Commands and door events between a server, an agent with simulated hardware, a broker and a webhook."""

import json
from datetime import timedelta
from functools import partial
from types import SimpleNamespace

import httpx
import pytest
from jinja2 import Template

from tests.daemons import Mosquitto, eventually
from tests.galleries import library
from tests.receivers import receiving
from tests.served import following, serving
from tests.server.outputs.home import DOOR, listening
from tests.server.outputs.test_home_assistant import config, state
from transom_lab.simulator.door import SimulatedAgent
from transom_protocol.keys import KeyPair
from transom_server.storage.errors import Conflict
from transom_server.storage.schema import now


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder, keys = tmp_path_factory.mktemp("running"), KeyPair.generate()
    with Mosquitto(folder) as broker, listening(broker) as home, receiving() as hook:
        outputs = {
            "mqtt": {"host": "127.0.0.1", "port": broker.port},
            "webhooks": [hook.settings],
            "fresh_s": 300,
        }
        with serving(folder / "data", integrations=outputs) as served:
            site = library(served.gallery)
            door_id = site.cameras.pair("front", keys.public.hex()).door.id
            with SimulatedAgent(served.server.contact, keys, fps=2) as door:
                eventually(lambda: site.access.states()["front"])
                yield SimpleNamespace(
                    served=served, access=site.access, id=door_id, door=door, home=home, hook=hook
                )


def unlocks(running):
    """How many the audit has, by who sent them."""
    return [
        one.actor for one in running.served.gallery.audit.entries(running.id) if one.action == "unlock_sent"
    ]


def kinds(running):
    return [event.kind for event in running.access.door_events("front")]


def test_a_forced_door_and_a_refused_badge_reach_the_log_the_stream_and_every_output(running):
    served, devices, home = running.served, running.door.devices, running.home
    sensor = config(home, "binary_sensor/transom_front/open")
    with following(served.reader(), "/api/door-events/live", served.server.events) as events:
        devices.open()
        forced = next(news["event"] for news in events if news["event"])
    assert (forced["kind"], forced["alert"], forced["door"]) == ("forced_open", True, "front")
    eventually(lambda: served.admin.get(f"/api/doors/{running.id}").json()["state"]["forced_open"])
    eventually(lambda: state(home, sensor) == "ON")
    scraped = httpx.get(f"http://{served.server.metrics_address}/metrics", trust_env=False).text
    assert 'transom_door_events_total{camera="front",kind="forced_open"} 1.0' in scraped
    assert 'transom_camera_door_state{camera="front",state="forced_open"} 1.0' in scraped
    devices.close()
    eventually(lambda: state(home, sensor) == "OFF")
    assert not running.door.present("12:1").opened

    eventually(lambda: len(kinds(running)) == 3)
    first = served.admin.get("/api/door-events", params={"alert": True, "limit": 1}).json()
    rest = served.admin.get("/api/door-events", params={"alert": True, "before": first["next"]}).json()
    (refused,) = first["events"]
    assert (rest, refused["kind"]) == ({"events": [forced], "next": None}, "badge_refused")
    assert served.gallery.visits.get(refused["visit_id"]).event.access == refused["access"] == "unknown_badge"
    sent = {one.pop("event_type"): one for one in home.events(f"{DOOR}/event", 3)}
    assert (sent["forced_open"], sent["badge_refused"]) == (forced, refused)
    posted = {body["type"]: body["data"] for body in running.hook.messages(4)}
    assert posted.keys() == {"door.forced_open", "door.closed", "door.badge_refused", "visit.no_face"}
    assert posted["door.badge_refused"] == refused


def test_the_api_unlocks_once_for_each_command_and_not_for_a_late_one(running):
    api, path, before = (
        running.served.admin,
        f"/api/doors/{running.id}/unlock",
        kinds(running).count("unlocked"),
    )
    times = [sent := now(), sent, sent - timedelta(minutes=1)]
    assert [api.post(path, params={"sent_at": at.isoformat()}).status_code for at in times] == [204, 409, 409]
    eventually(lambda: kinds(running)[0] == "not_opened")
    assert kinds(running).count("unlocked") == before + 1
    assert unlocks(running)[-1:] == [running.served.gallery.tokens.called("admin")[0].id]


def test_a_command_from_python_that_is_held_up_opens_nothing(running, monkeypatch):
    monkeypatch.setattr("transom.access.now", lambda: now() - timedelta(seconds=11))
    access, until = running.access, now() + timedelta(hours=1)
    for command in (access.unlock, access.lift_lockdown, partial(access.hold_open, until=until)):
        with pytest.raises(Conflict, match="it is late"):
            command("front")


def test_home_assistant_commands_a_door_only_once_it_opts_in_and_never_by_an_old_message(running, caplog):
    home, access, before = running.home, running.access, len(unlocks(running))

    def press(entity, value="", ago=timedelta(), **options):
        values = {"value": value, "utcnow": lambda: now() - ago, "timedelta": timedelta}
        payload = Template(entity["command_template"]).render(values)
        home.client.publish(entity["command_topic"], payload, qos=1, **options)
        return payload

    lock = config(home, "lock/transom_front/lock")
    press(lock, lock["payload_unlock"])
    eventually(lambda: "takes none" in caplog.text)
    access.configure("front", mqtt_commands=True)
    press(lock, lock["payload_unlock"], retain=True)
    press(lock, lock["payload_unlock"], ago=timedelta(minutes=1))
    for payload in ("UNLOCK", b"\xff", json.dumps({"command": "unlock"})):
        home.client.publish(lock["command_topic"], payload)
    eventually(lambda: caplog.text.count("refused a command") == 5)
    payload = press(lock, lock["payload_unlock"])
    eventually(lambda: unlocks(running)[before:])
    home.client.publish(lock["command_topic"], payload)
    eventually(lambda: caplog.text.count("refused a command") == 6)
    assert unlocks(running)[before:] == ["mqtt"]

    def announced(path):
        return json.loads(eventually(lambda: home.on(f"homeassistant/{path}/config")[-1]))

    press(announced("button/transom_front/hold"))
    eventually(lambda: access.states()["front"].release == "hold" and state(home, lock) == "UNLOCKED")
    switch = announced("switch/transom_front/lockdown")
    press(switch, switch["payload_on"])
    eventually(lambda: (state(home, lock), state(home, switch)) == ("LOCKED", switch["state_on"]))
    assert not running.door.devices.is_unlocked
    press(switch, switch["payload_off"])
    eventually(lambda: state(home, switch) == switch["state_off"])
