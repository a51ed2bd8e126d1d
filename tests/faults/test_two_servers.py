"""Two servers on one PostgreSQL. With `-s`, the first test prints how long each change took to cross."""

import time
from contextlib import closing

import pytest
from sqlalchemy import make_url

from tests.daemons import eventually, running_postgres
from tests.faults.cameras import ADA, BO, LiveCamera, faces, send_visit
from tests.faults.relay import Relay
from tests.faults.sites import Site, frozen
from tests.galleries import door_id, library
from transom_agent.link.connection import Connection
from transom_lab.simulator.door import SimulatedAgent
from transom_protocol.codec import encode_crop
from transom_protocol.door.pin import FREE_TRIES
from transom_protocol.keys import Address
from transom_protocol.messages import Mode, Sighting, TrackClosed, TrackEnd, Verdict

CROSSES_WITHIN_S = 2
IMPATIENT = "from transom_server.ingest import cameras; cameras.STALE_AFTER_S = 4"


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as postgres:
        yield postgres


@pytest.fixture(scope="module")
def url(postgres):
    return make_url(postgres.new_database())


@pytest.fixture(scope="module")
def link(url):
    """Between the second server and the database."""
    with Relay(Address(url.host, url.port)) as relay:
        yield relay


@pytest.fixture(scope="module")
def sites(tmp_path_factory, url, link):
    with (
        Site(tmp_path_factory.mktemp("one"), str(url)) as one,
        Site(tmp_path_factory.mktemp("two"), str(url.set(port=link.address.port)), IMPATIENT) as two,
    ):
        one.enrol(ADA)
        eventually(lambda: two.metric("people") == 1)
        yield one, two


def crosses(change, condition):
    started_s = time.monotonic()
    eventually(condition)
    took_s = time.monotonic() - started_s
    print(f"{change} took effect {took_s:.2f} s after it was acknowledged")
    assert took_s < CROSSES_WITHIN_S


def test_an_enrolment_an_erasure_and_a_revocation_on_one_take_effect_on_the_other(sites, tmp_path, caplog):
    one, two = sites
    keys = one.pair("shared")
    bo = one.upload(BO, BO, tmp_path).raise_for_status().json()["person"]
    crosses("the enrolment", lambda: two.metric("people") == 2)
    send_visit(two.contact, keys, BO)
    assert two.outcomes("shared", 1) == [BO]

    one.api("DELETE", f"/api/people/{bo['id']}").raise_for_status()
    crosses("the erasure", lambda: two.metric("people") == 1)
    send_visit(two.contact, keys, BO)
    assert two.outcomes("shared", 2) == [BO, "unknown"]

    with LiveCamera([two.contact], keys) as camera, camera.showing(ADA):
        two.events("shared", 3)
        one.api("DELETE", f"/api/cameras/{one.gallery.cameras.named('shared').id}").raise_for_status()
        crosses("the revocation", lambda: "closed the connection" in caplog.text)
    visits = one.api("GET", "/api/visits", params={"camera": "shared"}).text
    assert all(event["id"] in visits for event in two.events("shared"))
    assert BO not in visits


def test_a_door_at_one_server_is_run_from_the_other_and_wrong_pins_count_at_both(sites):
    def kinds():
        return [event["kind"] for event in one.api("GET", "/api/door-events").json()["events"]]

    (one, two), access = sites, library(sites[0].gallery).access
    keys, path = one.pair("locked"), f"/api/doors/{door_id(one.gallery, 'locked')}"
    access.configure("locked", mode="badge_and_pin", cooldown_s=0)
    for number in ("12:1", "12:2", "12:3"):  # A reader takes one card for the same reading for a second.
        access.issue_badge(ADA, number)
    access.set_pin(ADA, "7391")
    access.allow("locked", ADA)
    with SimulatedAgent(two.contact, keys, fps=2) as door:
        eventually(lambda: one.api("GET", path).json()["state"])
        door.devices.open()
        door.devices.close()
        assert door.present("12:1", "7391").opened
        one.api("POST", f"{path}/unlock").raise_for_status()
        eventually(lambda: {"forced_open", "closed", "unlocked"} <= set(kinds()))
        for method, locked_down in (("PUT", True), ("DELETE", False)):
            one.api(method, "/api/lockdown").raise_for_status()
            eventually(lambda is_down=locked_down: access.states()["locked"].locked_down == is_down)
        assert not any(door.present(f"12:{1 + (turn + 1) % 3}", "0").opened for turn in range(FREE_TRIES))
    with SimulatedAgent(one.contact, keys, fps=2) as door:
        assert not door.present("12:1", "7391").opened
    assert [event["access"] for event in one.events("locked", 1)] == ["pin_blocked"]


def test_an_agent_moves_to_the_other_server_when_its_own_goes_quiet(sites):
    one, two = sites
    with LiveCamera([one.contact, two.contact], one.pair("moving")) as camera, camera.showing(ADA):
        assert one.outcomes("moving", 1) == [ADA]
        with frozen(one.server):
            assert two.outcomes("moving", 1) == [ADA]
        eventually(lambda: not one.metric("camera_connected", camera="moving"))
        assert two.metric("camera_connected", camera="moving")
    assert one.outcomes("moving") == [ADA]


def test_an_agent_leaves_a_server_that_has_lost_the_database_for_one_that_has_not(sites, link):
    one, two = sites
    with LiveCamera([two.contact, one.contact], one.pair("leaving")) as camera, camera.showing(ADA):
        assert two.outcomes("leaving", 1) == [ADA]
        with link.black_hole():
            assert one.outcomes("leaving", 1) == [ADA]
    eventually(lambda: two.api("GET", "/readyz").is_success)


def test_replays_that_wait_for_the_database_leave_the_workers_to_the_doors(sites, link):
    _, two = sites
    live, tracks, replies = two.pair("beside replays"), range(4), []
    with closing(Connection(two.contact, two.pair("replays"))) as replay:
        replay.send(TrackEnd(0))
        eventually(lambda: list(replay.receive(1)))  # Both cameras are known by now.
        with link.black_hole():
            for track in tracks:
                replay.send(Sighting(track, Mode.LOSSLESS, 0, encode_crop(faces(ADA)[0].crop)))
                replay.send(TrackEnd(track))
            eventually(lambda: two.metric("crops_total", camera="replays") == len(tracks))
            send_visit(two.contact, live, ADA)
            assert (two.judged("beside replays") > 0, two.judged("replays")) == (True, 0)
        eventually(
            lambda: replies.extend(map(type, replay.receive(1))) or replies.count(TrackClosed) == len(tracks)
        )
    assert replies.count(Verdict) == two.judged("replays") == len(tracks)
    eventually(lambda: two.api("GET", "/readyz").is_success)


def test_an_agent_stays_where_it_is_while_no_server_has_the_database(sites, postgres, caplog):
    one, two = sites
    with LiveCamera([one.contact, two.contact], one.pair("staying")) as camera:
        eventually(lambda: one.metric("camera_connected", camera="staying"))
        postgres.stop()
        try:
            eventually(lambda: "cannot store visits" in caplog.text)
            with camera.showing(ADA):
                eventually(lambda: one.judged("staying") > 15)
            assert not two.metric("camera_last_seen_timestamp_seconds", camera="staying")
        finally:
            postgres.start()
        one.events("staying", 1)
    eventually(lambda: two.api("GET", "/readyz").is_success)


def test_a_server_that_has_lost_the_database_for_long_names_no_one_until_it_is_back(sites, postgres):
    _, two = sites
    keys = two.pair("outage")
    send_visit(two.contact, keys, ADA)
    two.events("outage", 1)
    postgres.stop()
    try:
        eventually(lambda: two.api("GET", "/readyz").status_code == 503)
        send_visit(two.contact, keys, ADA)
        eventually(lambda: two.metric("visits_waiting"))
    finally:
        postgres.start()
    eventually(lambda: two.api("GET", "/readyz").is_success)
    send_visit(two.contact, keys, ADA)
    assert two.outcomes("outage", 3) == [ADA, "unknown", ADA]
    assert two.events("outage")[1]["reason"] == "gallery_unavailable"
    assert two.stored_all_printed("outage")
