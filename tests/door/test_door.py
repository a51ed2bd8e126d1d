"""The real server and agent, between a libosdp reader and a libosdp panel or a relay on mock pins."""

import io
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from PIL import Image

from tests.galleries import door_id
from transom_agent.door.controller import SAME_READ_S
from transom_protocol.messages import Card
from transom_server.operations.actor import Actor
from transom_server.operations.badges import issue_badge
from transom_server.operations.calendar import set_time_zone
from transom_server.operations.doors import allow, configure_door, disallow
from transom_server.operations.people import add_person
from transom_server.operations.pins import set_pin

pytest.importorskip("osdp")

from tests.daemons import eventually
from tests.door.doors import COME_CLOSER, GRANTED, LOOK_HERE, OUT_OF_SERVICE, REFUSED, pause, running_door
from tests.door.rig import BUZZER, GREEN, OTHER_KEY, RED, RELAY
from tests.faults.sites import frozen
from tests.galleries import all_bytes
from transom.demo.recordings import ENROLMENTS
from transom.processes import Process, ServerProcess
from transom.site import open as open_site
from transom_protocol.cards import card_for_panel
from transom_protocol.door.hours import Hours
from transom_protocol.door.policy import DoorMode
from transom_protocol.limits import GRANT_S
from transom_server.recognition.evidence.vote import LATEST_UNKNOWN_S
from transom_server.storage.gallery import Gallery

OWNER, NUMBER = "sim-a", "12:34567"
BADGE, PASS, LOST = map(card_for_panel, (NUMBER, "12:1", "12:2"))


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    data = tmp_path_factory.mktemp("server")
    with open_site(data) as site:
        for recording in ENROLMENTS[:2]:
            site.enroll(recording.stem, recording, consent="simulated")
    with Gallery.open(data) as gallery:
        set_time_zone(Actor(gallery), "UTC")
        issue_badge(Actor(gallery), gallery.people.named(OWNER).id, NUMBER)
        issue_badge(Actor(gallery), add_person(Actor(gallery), "Grace", badge_only=True).id, "12:1")
        yield gallery


@pytest.fixture(scope="module")
def server(gallery):
    with ServerProcess(gallery.folder) as server:
        yield server


@pytest.fixture(scope="module")
def api(server):
    headers = {"Authorization": f"Bearer {server.token('tests')}"}
    with httpx.Client(base_url=f"{server.api_url}/api", headers=headers, timeout=60, trust_env=False) as api:
        yield api


@pytest.fixture
def door(wired, gallery):
    configure_door(
        Actor(gallery),
        door_id(gallery, wired.name),
        mode=DoorMode.BADGE_AND_FACE,
        cooldown_s=0,
        alert_picture=False,
    )
    allow(
        Actor(gallery),
        door_id(gallery, wired.name),
        "person",
        [person.id for person in gallery.people.all() if person.looks],
    )
    disallow(Actor(gallery), door_id(gallery, wired.name), "person", [gallery.people.named("Grace").id])
    wired.clear()
    return wired


@contextmanager
def opening(door, times):
    before = door.openings
    yield
    eventually(lambda: door.openings >= before + times)
    pause(0.5)
    assert door.openings == before + times


def answer(event):
    return event["granted"], event["access"], event["person"], event["badge_holder"]


def shows(door, lamp):
    eventually(lambda: door.reader.lamp == lamp)


class TestBeforeAPanel:
    @pytest.fixture(scope="class")
    @classmethod
    def wired(cls, server, tmp_path_factory):
        folder, options = tmp_path_factory.mktemp("panel"), "pass_badges_when_away = true"
        with running_door(server, "lobby", folder, with_panel=True, panel_options=options) as door:
            yield door

    def test_the_owners_face_and_then_their_badge_get_the_card_through(self, door):
        with opening(door, 0):
            assert answer(door.step_up(OWNER, "recognized")) == (False, "badge_needed", OWNER, None)
        with opening(door, 1):
            assert answer(door.present(BADGE)) == (True, "always", OWNER, OWNER)
        assert door.panel.cards[-1] == (BADGE.data, 26)
        assert GRANTED not in door.reader.lamps  # The panel has not said so.
        assert 1 not in door.reader.beeps
        assert not any(OWNER in line for line in door.agent.log)

    @pytest.mark.parametrize(("scene", "why"), [("stranger", "wrong_face"), ("photo", "spoof")])
    def test_their_badge_with_another_face_or_a_photo_does_not(self, door, gallery, api, scene, why):
        configure_door(Actor(gallery), door_id(gallery, door.name), alert_picture=True)
        with opening(door, 0):
            door.show(scene)
            assert answer(event := door.present(BADGE)) == (False, why, None, OWNER)
            shows(door, REFUSED)
        assert Image.open(io.BytesIO(api.get(f"/visits/{event['id']}/picture").content)).format == "JPEG"

    def test_nor_with_no_face_though_a_recording_of_theirs_is_replayed_under_the_doors_key(self, door):
        def replay():
            with Process("replay", *[ENROLMENTS[0]] * 5, *data):
                door.server.wait_for(lambda: door.events(replayed=True, person=OWNER))
                door.reader.present(BADGE)
                shows(door, LOOK_HERE)
                door.next_event(lambda: None, replayed=True, person=OWNER)

        data = ("--data", door.folder / "data")
        with opening(door, 0):
            assert answer(door.next_event(replay, badge="reader")) == (False, "no_face", None, OWNER)

    def test_nor_does_the_right_pair_out_of_hours(self, door, gallery):
        hours = Hours.parse(f"{datetime.now(UTC) + timedelta(days=3):%a} 09:00-17:00")
        allow(Actor(gallery), door_id(gallery, door.name), "person", [gallery.people.named(OWNER).id], hours)
        with opening(door, 0):
            door.show(OWNER)
            assert answer(door.present(BADGE)) == (False, "outside_hours", OWNER, OWNER)

    def test_nor_with_a_wrong_key_at_the_panel(self, door):
        with opening(door, 0):
            door.agent.log.clear()
            door.panel.start(OTHER_KEY)
            door.agent.wait_for_log("no secure channel with the panel")
            door.show(OWNER)
            door.present(BADGE)
            door.agent.wait_for_log("a grant was not used")
            door.panel.connect()

    def test_a_badge_from_the_api_or_a_command_reaches_the_panel_as_a_card(self, door, gallery, api):
        path = f"/cameras/{gallery.cameras.named(door.name).id}/attempts"
        with opening(door, 1):
            command = Process("doors", "present", door.name, "12:2", "--data", gallery.folder)
            assert command.finish().output == ["refused: unknown_badge"]
            assert api.post(path, json={"badge": "<b>"}).status_code == 422
            door.show(OWNER)
            event = api.post(path, json={"badge": "012-34567"}).json()
        assert (event["badge"], *answer(event)) == ("api", True, "always", OWNER, OWNER)
        audit = api.get("/audit", params={"limit": 1}).json()
        (entry,), names = audit["entries"], audit["names"]
        assert entry["action"] == "badge_presented"
        assert [names[entry[key]] for key in ("actor", "subject", "target")] == ["tests", OWNER, door.name]
        assert door.panel.cards[-1] == (BADGE.data, 26)

    def test_a_card_is_issued_by_holding_it_to_the_reader_and_is_known_by_any_number(self, door, gallery):
        printed, serial = card_for_panel("3107:412009"), Card(bytes.fromhex("96a90bed"), 32)

        def is_issued():
            door.present(printed)
            pause(SAME_READ_S)
            return gallery.badges.first_held(["3107:412009"])

        with Process("badges", "issue", "Grace", "--at", door.name, "--data", gallery.folder) as command:
            command.wait_for_log("Hold the card")
            eventually(is_issued)
            assert command.finish().output == ["Grace holds the badge 3107:412009."]
        issue_badge(Actor(gallery), gallery.people.named("Grace").id, "ED:0B:A9:96")
        assert [door.present(card)["badge_holder"] for card in (serial, printed)] == ["Grace", "Grace"]

    def test_a_site_that_chose_to_passes_badges_on_while_the_server_is_away(self, door):
        with opening(door, 1), frozen(door.server):
            shows(door, OUT_OF_SERVICE)
            pause(1)
            door.reader.present(LOST)
            eventually(lambda: door.panel.cards[-1:] == [(LOST.data, 26)])
        (event,) = door.server.wait_for(lambda: door.events(access="passed_on"))
        assert (event["late"], event["badge"], event["granted"]) == (True, "reader", False)


class TestWithARelay:
    @pytest.fixture(scope="class")
    @classmethod
    def wired(cls, server, tmp_path_factory):
        with running_door(server, "lab", tmp_path_factory.mktemp("relay"), with_panel=False) as door:
            yield door

    def test_the_badge_may_come_first_and_the_visitor_is_told_what_to_do(self, door):
        def approach():
            door.reader.present(BADGE)
            shows(door, LOOK_HERE)
            door.show("far off")
            shows(door, COME_CLOSER)
            door.show(OWNER)

        with opening(door, 1):
            assert answer(door.next_event(approach, badge="reader")) == (True, "always", OWNER, OWNER)
        assert (GRANTED in door.reader.lamps, door.reader.beeps[-1]) == (True, 1)
        assert len(door.events(person=OWNER)) == 1  # The badge's event stands for the visit's.
        eventually(lambda: not door.pins.is_high(RELAY))
        assert (door.pins.pulses(BUZZER), door.pins.pulses(GREEN) > 0, door.pins.pulses(RED) > 0) == (1, 1, 1)

    @pytest.mark.parametrize("scene", ["stranger", "photo"])
    def test_the_owner_who_just_stood_there_does_not_vouch_for_who_stands_there_now(self, door, scene):
        with opening(door, 0):
            door.step_up(OWNER, "recognized")
            door.show(scene)
            pause(0.3)
            assert answer(door.present(BADGE))[::2] == (False, None)

    def test_nor_does_a_camera_that_is_stuck_on_the_owners_face(self, door):
        with opening(door, 0):
            door.show("stuck")
            door.server.wait_for_log("keeps sending the same frame")
            assert answer(door.present(BADGE)) == (False, "no_face", None, OWNER)

    def test_whoever_passes_on_a_badge_alone_is_no_stranger_but_the_next_one_is(self, door, gallery):
        def come(*cards):
            door.show("stranger")
            pause(0.5)
            assert all(door.present(card)["granted"] for card in cards)
            pause(LATEST_UNKNOWN_S)
            door.clear()

        allow(Actor(gallery), door_id(gallery, door.name), "person", [gallery.people.named("Grace").id])
        before = len(door.events())
        come(PASS)
        door.next_event(come, badge=None)
        pause(0.5)
        assert [
            (event["badge_holder"], event["outcome"], event["late"]) for event in door.events()[before:]
        ] == [
            ("Grace", "no_face", False),
            (None, "unknown", False),
        ]

    def test_a_badge_only_pass_needs_no_face_and_has_a_cooldown(self, door, gallery):
        configure_door(Actor(gallery), door_id(gallery, door.name), cooldown_s=600)
        allow(Actor(gallery), door_id(gallery, door.name), "person", [gallery.people.named("Grace").id])
        with opening(door, 1):
            assert answer(door.present(PASS)) == (True, "always", None, "Grace")
            assert answer(door.present(LOST)) == (False, "unknown_badge", None, None)
            assert answer(door.present(PASS)) == (False, "cooldown", None, "Grace")

    def test_a_face_alone_opens_once_where_that_was_chosen_and_a_stranger_is_shown(self, door, gallery, api):
        configure_door(
            Actor(gallery), door_id(gallery, door.name), mode=DoorMode.FACE_ALONE, alert_picture=True
        )
        with opening(door, 1):
            assert answer(door.step_up(OWNER, "recognized")) == (True, "always", OWNER, None)
            door.clear()
            alert = door.step_up("stranger", "unknown")
            assert alert["tailgating"]
            shows(door, REFUSED)
        jpeg = api.get(f"/visits/{alert['id']}/picture").content
        assert Image.open(io.BytesIO(jpeg)).format == "JPEG"
        assert jpeg[-200:] not in all_bytes(gallery.folder)
        assert api.get(f"/visits/{door.events(person=OWNER)[-1]['id']}/picture").status_code == 404

    def test_a_face_and_its_own_pin_open_where_that_was_chosen(self, door, gallery):
        def typed(keys):
            return answer(door.next_event(lambda: door.reader.press(keys), badge="reader"))

        configure_door(Actor(gallery), door_id(gallery, door.name), mode=DoorMode.FACE_AND_PIN)
        set_pin(Actor(gallery), gallery.people.named(OWNER).id, "7391")
        with opening(door, 1):
            assert answer(door.step_up(OWNER, "recognized")) == (False, "pin_needed", OWNER, None)
            assert typed("7392#") == (False, "wrong_pin", OWNER, None)
            assert typed("7391#") == (True, "always", OWNER, None)

    def test_a_match_that_waited_for_the_database_opens_nothing(self, door, gallery):
        def present():
            with gallery.database.writing():
                door.reader.present(BADGE)
                pause(GRANT_S + 1)

        door.step_up(OWNER, "recognized")
        with opening(door, 0):
            assert answer(door.next_event(present, badge="reader")) == (False, "late", OWNER, OWNER)

    def test_with_the_server_frozen_in_the_middle_it_stays_shut_and_reports_late(self, door):
        with opening(door, 0):
            door.reader.present(BADGE)
            shows(door, LOOK_HERE)
            with frozen(door.server):
                arrived_at = datetime.now(UTC)
                door.show(OWNER)
                shows(door, OUT_OF_SERVICE)
                door.show("nobody")
                left_at = datetime.now(UTC)
                pause(1.2)
            (visit,) = door.server.wait_for(lambda: door.events(access="server_away", badge=None))
            door.server.wait_for(lambda: door.events(access="server_away", badge="reader"))
        assert (visit["late"], visit["outcome"], visit["reason"]) == (True, "no_face", "server_away")
        started_at, ended_at = (datetime.fromisoformat(visit[key]) for key in ("started_at", "decided_at"))
        assert arrived_at - timedelta(seconds=1) < started_at < left_at < ended_at + timedelta(seconds=1)
        assert not door.events(granted=True, late=True)
