"""A real server and agent as the whole controller of a door that asks for no face."""

import os
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import pytest

pytest.importorskip("osdp")

from tests.daemons import eventually
from tests.door.doors import GRANTED, OUT_OF_SERVICE, READY, REFUSED, pause
from tests.door.office import OfficeDoor
from tests.door.rig import EXIT_BUTTON, FIRE, LOCAL
from tests.faults.sites import frozen
from tests.galleries import add, all_bytes, door_id
from transom.host.pairing import camera_keys
from transom.processes import ServerProcess
from transom_agent.door.controller import SAME_READ_S
from transom_agent.door.kept_policy import KeptPolicy
from transom_agent.link.connection import Connection
from transom_protocol.cards import card_for_panel
from transom_protocol.clock import steady_s
from transom_protocol.door.hours import Hours
from transom_protocol.door.policy import DoorMode
from transom_protocol.messages import Alive, Attempt, BadgeRequest, Denial, Grant, Health
from transom_server.operations.actor import Actor
from transom_server.operations.badges import issue_badge
from transom_server.operations.calendar import set_time_zone
from transom_server.operations.cameras import revoke_camera
from transom_server.operations.commands import end_hold, hold_open, lift_lockdown, lock_down, unlock
from transom_server.operations.doors import allow, configure_door
from transom_server.operations.people import add_person
from transom_server.operations.pins import set_pin
from transom_server.storage.gallery import Gallery

NUMBERS, PIN = {"Adelheid": "7:1", "Bonifaz": "7:2", "Crispin": "7:3"}, "73910486"
ENTER_PIN, LOCKED_DOWN = ("amber", 1, 4), ("red", 8, 2)


class Office(OfficeDoor):
    """Crispin has a badge, but no rule."""

    def __init__(self, folder):
        stack = ExitStack()
        super().__init__(stack.enter_context(ServerProcess(folder / "server")), "office", folder)
        self.enter_context(stack)
        self.gallery = self.enter_context(Gallery.open(self.server.data))
        self.actor, self.id = Actor(self.gallery), door_id(self.gallery, self.name)
        set_time_zone(self.actor, "UTC")
        people = [add_person(self.actor, name).id for name in NUMBERS]
        for person, number in zip(people, NUMBERS.values(), strict=True):
            issue_badge(self.actor, person, number)
        allow(self.actor, self.id, "person", people[:2])
        set_pin(self.actor, people[0], PIN)
        self._last, self._seen = (None, 0), 0

    def configure(self, **settings):
        """Until the agent has it on disk."""
        wanted = configure_door(self.actor, self.id, **settings).settings
        secret = camera_keys(self.data).secret
        eventually(lambda: KeptPolicy(self.data, secret).current(steady_s()).settings == wanted)

    def badge(self, name):
        pause(self._last[1] + 1.5 * SAME_READ_S - steady_s() if self._last[0] == name else 0)
        self.reader.commands.clear()
        self.reader.present(card_for_panel((NUMBERS | {"Dorothea": "7:4"})[name]))
        self._last = name, steady_s()

    def shows(self, lamp):
        eventually(lambda: lamp in self.reader.lamps[-1:])

    def is_refused(self):
        eventually(lambda: REFUSED in self.reader.lamps)
        return not self.is_unlocked

    def walk_through(self):
        """It locks behind them, long before `unlock_s` is over."""
        eventually(lambda: self.is_unlocked)
        began_s = steady_s()
        self.set_open(True)
        pause(0.4)
        self.set_open(False)
        eventually(lambda: not self.is_unlocked and GRANTED not in self.reader.lamps[-1:])
        assert steady_s() - began_s < 25

    def press_exit(self):
        self.pins.ground(EXIT_BUTTON)
        eventually(lambda: self.is_unlocked)
        self.pins.ground(EXIT_BUTTON, False)
        pause(0.2)

    def kinds(self):
        """Of the door's events since the last `logs`, but for refused badges."""
        kinds = [event.kind for event in reversed(self.gallery.door_events.page(limit=500))]
        return [kind for kind in kinds if kind != "badge_refused"][self._seen :]

    def logs(self, kinds):
        eventually(lambda: len(self.kinds()) >= len(kinds.split()))
        assert self.kinds() == kinds.split()
        self._seen += len(kinds.split())

    def restart_server(self):
        self.server = self.enter_context(
            ServerProcess(self.server.data, "--listen", str(self.server.contact.address))
        )


def kill(process):
    os.kill(process.pid, signal.SIGKILL)
    process.wait()


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    with Office(tmp_path_factory.mktemp("office")) as office:
        office.start_agent()
        yield office


@pytest.fixture
def door(office):
    office.configure(mode=DoorMode.BADGE_ALONE, cooldown_s=0, held_open_s=0)
    office._seen += len(office.kinds())
    return office


def test_a_badge_opens_it_and_it_locks_when_it_closes(door):
    event = door.next_event(lambda: door.badge("Adelheid"))
    door.walk_through()
    assert (event["granted"], event["badge_holder"]) == (True, "Adelheid")
    door.logs("opened closed")


def test_forcing_holding_and_tampering_are_reported(door):
    door.configure(held_open_s=0.3)
    pause(1)
    door.set_open(True)
    door.logs("forced_open held_open")
    door.set_open(False)
    door.logs("closed")
    for level, kind in ((1, "tamper"), (0, "tamper_ended")):
        door.reader.set_level(LOCAL, 0, level)
        door.logs(kind)


def test_a_pin_comes_from_the_keypad_and_is_written_nowhere(door):
    def typing(keys):
        door.badge("Adelheid")
        door.shows(ENTER_PIN)
        door.reader.press(keys)

    door.configure(mode=DoorMode.BADGE_AND_PIN)
    assert door.next_event(lambda: typing(f"{PIN}9#"))["access"] == "wrong_pin"
    assert door.is_refused()
    assert door.next_event(lambda: typing(f"11*{PIN}#"))["granted"]
    door.walk_through()
    door.logs("opened closed")
    said = "".join(door.server.output + door.server.log + door.agent.log).encode()
    assert PIN.encode() not in said + all_bytes(door.server.data) + all_bytes(door.data)


def test_it_is_unlocked_once_held_open_and_kept_to_a_schedule(door):
    unlock(door.actor, door.id)
    door.walk_through()
    door.logs("unlocked opened closed")

    hold_open(door.actor, door.id, datetime.now(UTC) + timedelta(hours=1))
    eventually(lambda: door.is_unlocked)
    end_hold(door.actor, door.id)
    eventually(lambda: not door.is_unlocked)
    door.logs("unlocked locked")

    door.configure(unlock_hours=Hours.parse("daily 0-24"), first_person_in=True)
    assert not door.is_unlocked
    door.badge("Bonifaz")
    door.logs("unlocked")
    door.set_open(True)
    door.logs("opened")
    door.set_open(False)
    door.logs("closed")
    assert door.is_unlocked
    door.configure(unlock_hours=None)
    door.logs("locked")
    eventually(lambda: not door.is_unlocked)


def test_with_the_server_killed_and_the_agent_restarted_it_works_and_every_event_is_logged_once(door):
    def badges():
        late = (one.event for one in door.gallery.visits.page(limit=500) if one.event.late)
        return Counter((event.badge_holder, event.granted, event.access) for event in late)

    door.configure(mode=DoorMode.BADGE_AND_PIN)
    kill(door.server)
    door.agent.wait_for_log("cannot be reached")
    door.badge("Crispin")
    assert door.is_refused()
    for _ in range(2):
        door.badge("Adelheid")
        door.shows(ENTER_PIN)
        door.reader.press(f"{PIN}#")
        door.walk_through()
        eventually(lambda: b'"closed"' in (door.data / "missed-visits.json").read_bytes()[-80:])
        kill(door.agent)
        door.start_agent()
    door.shows(READY)
    door.pins.ground(FIRE, False)
    eventually(lambda: door.is_unlocked)
    door.pins.ground(FIRE)
    eventually(lambda: not door.is_unlocked)
    assert not any(name.encode() in all_bytes(door.data) for name in NUMBERS)

    waiting = (door.data / "missed-visits.json").read_bytes()
    door.restart_server()
    door.logs("opened closed opened closed fire fire_ended")
    expected = {("Adelheid", True, "always"): 2, ("Crispin", False, "server_away"): 1}
    assert badges() == expected

    door.agent.stop()  # As if it had died before it could note that they were stored.
    (door.data / "missed-visits.json").write_bytes(waiting)
    door.start_agent()
    door.press_exit()
    door.walk_through()
    door.logs("exit_button opened closed")
    assert badges() == expected


def test_a_lockdown_ends_a_hold_and_outlasts_both_sides_but_never_blocks_the_way_out(door):
    hold_open(door.actor, door.id, datetime.now(UTC) + timedelta(hours=1))
    eventually(lambda: door.is_unlocked)
    lock_down(door.actor, [door.id])
    eventually(lambda: not door.is_unlocked)
    assert door.next_event(lambda: door.badge("Bonifaz"))["access"] == "lockdown"
    door.configure()
    kill(door.server)
    kill(door.agent)
    door.start_agent()
    door.shows(LOCKED_DOWN)
    door.badge("Adelheid")
    assert door.is_refused()
    door.press_exit()
    door.walk_through()
    door.restart_server()
    door.logs("unlocked locked exit_button opened closed")
    door.shows(LOCKED_DOWN)
    lift_lockdown(door.actor, [door.id])
    door.shows(READY)


def test_a_door_that_asks_for_a_face_stays_shut_without_its_server_unless_the_site_chose_a_fallback(door):
    issue_badge(door.actor, (enrolled := add(door.gallery, "Dorothea")).id, "7:4")
    allow(door.actor, door.id, "person", [enrolled.id])
    for fallback in (None, DoorMode.BADGE_ALONE):
        door.configure(mode=DoorMode.BADGE_AND_FACE, offline_mode=fallback)
        door.agent.log.clear()
        with frozen(door.server):
            door.agent.wait_for_log("has not answered")
            door.badge("Bonifaz")  # He has no face, so the server would refuse him too.
            assert door.is_refused()
            door.badge("Dorothea")
            if fallback:
                door.walk_through()
            else:
                assert door.is_refused()
        door.agent.wait_for_log("connected to the server")
    door.logs("opened closed")


def test_an_agent_from_before_keypads_is_sent_nothing_new_and_can_be_unlocked(door, tmp_path):
    def hear(until):
        def turn():
            old.send(Health("0.1.0", 30, 1, has_lock=True))
            heard.extend(old.receive(0.2))
            return next((one for one in heard if isinstance(one, until)), None)

        return eventually(turn)

    keys, heard = camera_keys(door.server.pair("older", tmp_path)), []
    configure_door(door.actor, older := door_id(door.gallery, "older"), mode=DoorMode.BADGE_AND_PIN)
    with closing(Connection(door.server.contact, keys)) as old, ThreadPoolExecutor() as pool:
        old.send(Attempt(1, hear(Alive).clock_s, card_for_panel(NUMBERS["Adelheid"])))
        unlocking = pool.submit(unlock, door.actor, older)
        old.send(Attempt(2, 0, request=hear(BadgeRequest).request))
        assert hear(Grant) == Grant(2, None)
        unlocking.result()
    assert {type(one) for one in heard} <= {Alive, BadgeRequest, Grant, Denial}


def test_a_revoked_agent_drops_its_copy(door):
    door.shows(READY)
    revoke_camera(door.actor, door.gallery.cameras.named(door.name).id)
    door.agent.wait_for_log("not paired or was revoked")
    door.shows(OUT_OF_SERVICE)
    door.badge("Bonifaz")
    assert door.is_refused()
