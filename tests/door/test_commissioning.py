"""`transom doctor` and `transom commission` at a door, with a script for the installer."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("osdp")

from tests.daemons import eventually
from tests.door.doors import pause
from tests.door.office import OfficeDoor
from tests.door.rig import EXIT_BUTTON, FIRE, LOCAL, READER_KEY
from tests.faults.relay import Relay
from tests.galleries import door_id
from transom.host.pairing import remember_servers
from transom.processes import Process, ServerProcess
from transom_protocol.cards import card_for_panel
from transom_protocol.door.policy import DoorMode
from transom_protocol.keys import Contact
from transom_server.operations.actor import Actor
from transom_server.operations.badges import issue_badge
from transom_server.operations.commands import lift_lockdown, lock_down
from transom_server.operations.doors import allow, configure_door
from transom_server.operations.people import add_person
from transom_server.storage.gallery import Gallery


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def door(server, tmp_path):
    with OfficeDoor(server, tmp_path.name, tmp_path, unlock_s=0.5) as door:
        yield door


def examined(door):
    doctor = Process("doctor", "--json", "--data", door.data, environment=door.environment)
    doctor.wait()
    return {one["check"]: f"{one['status']}: {one['detail']}" for one in doctor.results}


def test_the_doctor_calls_the_reader_reads_the_inputs_and_leaves_the_relay_alone(door):
    door.pins.ground(FIRE, False)
    found = examined(door)
    assert [found[check].split(":")[0] for check in ("reader", "relay", "exit button")] == ["ok"] * 3
    assert found["fire"].startswith("warn: GPIO 6 says that there is a fire")
    assert not list(door.folder.glob("GPIO17"))


def test_the_doctor_finds_a_missing_port_key_and_pin(door):
    door.unplug_reader()
    wiring = (file := door.data / "agent.toml").read_text()
    file.write_text(wiring.replace(f', key = "{READER_KEY}"', "").replace("pin = 17", "pin = 53"))
    found = examined(door)
    assert found["reader"] == f"fail: the port {door.port} does not exist"
    assert found["reader key"].startswith("fail: there is no key")
    assert found["relay"].startswith("fail: GPIO 53 cannot be used")


def test_commissioning_tries_everything_and_reports_what_failed(server, door):
    def present(number):
        return lambda: door.reader.present(card_for_panel(number))

    def enter():
        eventually(lambda: not door.is_unlocked)
        present("1:2")()
        eventually(lambda: door.is_unlocked)
        door.set_open(True)

    def press_exit():
        door.pins.ground(EXIT_BUTTON)
        eventually(lambda: door.is_unlocked)
        door.pins.ground(EXIT_BUTTON, False)

    def cut_network():
        door.enter_context(outage := network.black_hole())
        script["Connect it again"] = lambda: outage.__exit__(None, None, None)
        network.cut()

    script = {
        "Present a badge that no one": lambda: door.reader.wait_until_polled() or present("9:9")(),
        "Type a few digits": lambda: door.reader.press("7391#"),
        "Ask to be let in": present("1:1"),
        "Be let in again": enter,
        "Close the door": lambda: door.set_open(False),
        "Wait 2 s": lambda: pause(1.2) or door.set_open(True),
        "Press the exit": press_exit,
        "Trip the fire": lambda: door.pins.ground(FIRE, False),
        "Reset the fire": lambda: door.pins.ground(FIRE),
        "Open the case": lambda: door.reader.set_level(LOCAL, 0, 1),
        "Put it back": lambda: door.reader.set_level(LOCAL, 0, 0),
        "Lock this door down": lambda: lock_down(actor, [ours]),
        "Lift the lockdown": lambda: lift_lockdown(actor, [ours]),
        "Unplug the reader": door.unplug_reader,
        "Plug it in": door.plug_reader_in,
        "Unplug the network": cut_network,
    }
    actor = Actor(gallery := door.enter_context(Gallery.open(server.data)))
    configure_door(actor, ours := door_id(gallery, door.name), mode=DoorMode.BADGE_ALONE, held_open_s=0.5)
    for number in ("1:1", "1:2"):
        issue_badge(actor, (person := add_person(actor, f"holder of {number}")).id, number)
        allow(actor, ours, "person", [person.id])
    network = door.enter_context(Relay(server.contact.address))
    remember_servers(door.data, [Contact(server.contact.key, network.address)])

    command = [sys.executable, "-m", "transom", "commission", *door.arguments, "--seconds", "30"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    run = door.enter_context(subprocess.Popen(command, **pipes, text=True, env=os.environ | door.environment))
    door.callback(run.kill)
    for line in run.stderr:
        if line.endswith("[y/n]\n"):
            print("No" if line.startswith("Does the fire alarm") else "y", file=run.stdin, flush=True)
        for act in [act for words, act in script.items() if line.startswith(words)]:
            act()
    report = run.stdout.read()
    rows = [(line[:6].strip(), line[6:19].strip()) for line in report.splitlines()[2:]]
    assert [row for row in rows if row[0] in ("warn", "fail")] == [
        ("warn", "strangers"),
        ("fail", "fire release"),
    ], report
    assert (run.wait(), sum(status == "ok" for status, _ in rows)) == (1, 14)
    assert "Stranger rate: not measured yet" in report
    assert "the door opens for a valid badge" in report
