"""Two servers on one PostgreSQL. With `-s`, the first test prints how long each change took to cross."""

import time

import pytest

from tests.daemons import eventually, running_postgres
from tests.faults.cameras import ADA, BO, LiveCamera, send_visit
from tests.faults.sites import Site, frozen

IMPATIENT = "from transom_server import doors; doors.STALE_AFTER_S = 4"


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as postgres:
        yield postgres


@pytest.fixture(scope="module")
def sites(tmp_path_factory, postgres):
    url = postgres.new_database()
    with (
        Site(tmp_path_factory.mktemp("one"), url) as one,
        Site(tmp_path_factory.mktemp("two"), url, IMPATIENT) as two,
    ):
        one.enrol(ADA)
        eventually(lambda: two.metric("people") == 1)
        yield one, two


def crosses(change, condition):
    started_s = time.monotonic()
    eventually(condition)
    print(f"{change} took effect {time.monotonic() - started_s:.2f} s after it was acknowledged")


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


def test_an_agent_moves_to_the_other_server_when_its_own_goes_quiet(sites):
    one, two = sites
    with LiveCamera([one.contact, two.contact], one.pair("moving")) as camera, camera.showing(ADA):
        assert one.outcomes("moving", 1) == [ADA]
        with frozen(one.server):
            assert two.outcomes("moving", 1) == [ADA]
        eventually(lambda: not one.metric("camera_connected", camera="moving"))
        assert two.metric("camera_connected", camera="moving")
    assert one.outcomes("moving") == [ADA]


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
