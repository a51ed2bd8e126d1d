"""A door's commands and `site.live`, on a folder and on a server, with a real agent and simulated devices."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

import transom
from tests.daemons import eventually
from tests.recorded import enrolment_frames
from tests.served import serving
from transom.cli.posing import alone
from transom_lab.simulator.door import NOBODY, SimulatedAgent
from transom_protocol.keys import KeyPair
from transom_server.enrolment import posing


@pytest.fixture(scope="module", params=["a folder", "a server"])
def front(request, tmp_path_factory):
    data, keys = tmp_path_factory.mktemp("data"), KeyPair.generate()
    with serving(data) as served, transom.open(data) as local:
        local.cameras.pair("front", keys.public.hex())
        with (
            transom.connect(served.url, local.tokens.create("program", admin=True)) as remote,
            transom.connect(served.url, local.tokens.create("reader")) as reader,
            SimulatedAgent(served.server.contact, keys, fps=8, unlock_s=2) as door,
        ):
            eventually(lambda: local.access.states()["front"])
            site = local if request.param == "a folder" else remote
            yield SimpleNamespace(site=site, reader=reader, door=door, devices=door.devices)


def test_it_is_unlocked_held_open_and_locked_down(front):
    access = front.site.access
    access.unlock("front")
    eventually(lambda: "unlocked" in [event.kind for event in access.door_events("front")])
    eventually(lambda: not front.devices.is_unlocked)
    access.hold_open("front", datetime.now(UTC) + timedelta(hours=1))
    eventually(lambda: front.devices.is_unlocked)
    access.lock_down()
    eventually(lambda: not front.devices.is_unlocked)
    with pytest.raises(transom.InputError, match="locked down"):
        access.unlock("front")
    access.lift_lockdown()
    eventually(lambda: not access.states()["front"].locked_down)


def test_a_card_is_read_at_the_reader_and_presented_from_afar(front):
    site = front.site
    assert [(one.name, one.connected, one.health.has_lock) for one in site.live.cameras()] == [
        ("front", True, True)
    ]
    with ThreadPoolExecutor() as pool:
        reading, cards = pool.submit(site.live.read_badge, "front", prompt=len), []
        while not reading.done():  # Another each time, since a reader's repeats are ignored.
            cards.append(f"12:{100 + len(cards)}")
            assert not front.door.present(cards[-1]).opened
    assert reading.result() in cards
    site.access.add_person("Bo", badge_only=True)
    site.access.issue_badge("Bo", "12:1")
    assert site.live.present("front", "12:1").access == "no_rule"


def test_someone_is_enrolled_at_the_camera(front, monkeypatch):
    monkeypatch.setattr(posing, "KEEP_EVERY_S", 0)
    monkeypatch.setattr(posing, "FACES_A_POSE", 1)
    front.door.in_view, asked = enrolment_frames("sim-a"), []
    enrolled = front.site.live.enroll("Ada", "front", alone, consent="form 7", prompt=asked.append)
    front.door.in_view = NOBODY
    assert (enrolled.person.consent.text, bool(asked)) == ("form 7", True)
    assert front.site.identify(enrolment_frames("sim-a")[:3]).person == "Ada"


def test_a_reader_may_only_look(front):
    live = front.reader.live
    assert len(live.cameras()) == 1
    for refused in (
        lambda: live.read_badge("front"),
        lambda: live.present("front", "12:1"),
        lambda: live.enroll("Cy", "front", alone, consent="form 8"),
    ):
        with pytest.raises(transom.Forbidden):
            refused()
