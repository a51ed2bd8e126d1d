"""One end of the link dies, freezes or loses track of time, or the network between them fails."""

import os
import signal
import time
from datetime import datetime

import pytest

from tests.daemons import eventually
from tests.faults.cameras import ADA, STRANGER, LiveCamera, long_stay, send_visit
from tests.faults.relay import Relay
from tests.faults.sites import frozen
from transom.processes import Process
from transom_protocol.keys import Contact
from transom_protocol.limits import HEARTBEAT_EVERY_S
from transom_server.storage.schema import now

YEAR_S = 365 * 86_400


@pytest.fixture
def relay(site):
    with Relay(site.contact.address) as relay:
        yield relay


def test_the_visit_of_an_agent_that_is_killed_still_ends_and_its_successor_is_served(site, tmp_path):
    data = site.server.pair("killed", tmp_path / "camera")
    with Process("agent", long_stay(STRANGER, tmp_path), "--data", data) as agent:
        eventually(lambda: site.judged("killed"))
        os.kill(agent.pid, signal.SIGKILL)
    with Process("agent", long_stay(ADA, tmp_path), "--data", data):
        assert sorted(site.outcomes("killed", 2)) == [ADA, "unknown"]
    assert site.stored_all_printed("killed")


def test_a_frozen_agent_shows_as_gone_holds_up_no_other_and_goes_on_when_it_thaws(site, tmp_path):
    data = site.server.pair("frozen", tmp_path / "camera")
    with Process("agent", long_stay(STRANGER, tmp_path), "--data", data) as agent:
        eventually(lambda: site.judged("frozen"))
        with frozen(agent):
            send_visit(site.contact, site.pair("next door"), ADA)
            assert site.outcomes("next door", 1) == [ADA]
            assert site.outcomes("frozen", 1) == ["unknown"]
            eventually(lambda: not site.metric("camera_connected", camera="frozen"))
            before = site.judged("frozen")
        eventually(
            lambda: site.judged("frozen") > before and site.metric("camera_connected", camera="frozen")
        )


@pytest.mark.parametrize("outage", ["frozen server", "black hole"])
def test_someone_who_came_and_went_in_an_outage_is_not_named_afterwards(outage, site, relay, caplog):
    with LiveCamera([Contact(site.contact.key, relay.address)], site.pair(outage)) as camera:
        with camera.showing(STRANGER):
            eventually(lambda: site.judged(outage))
        site.events(outage, 1)
        with frozen(site.server) if outage == "frozen server" else relay.black_hole():
            with camera.showing(ADA):
                eventually(lambda: "has not answered" in caplog.text)
            time.sleep(2 * HEARTBEAT_EVERY_S)  # The agent's count of the silence began at the last heartbeat.
        _, missed = site.events(outage, 2)
        assert (missed["outcome"], missed["reason"], missed["late"]) == ("no_face", "server_away", True)
        assert site.metric("crops_dropped_total", camera=outage, reason="stale") >= 3
        with camera.showing(ADA):
            assert site.outcomes(outage, 3) == ["unknown", "no_face", ADA]


def test_a_visit_goes_on_over_a_new_connection_when_its_link_is_cut(site, relay, caplog):
    with LiveCamera([Contact(site.contact.key, relay.address)], site.pair("cut")) as camera:
        with camera.showing(ADA):
            site.events("cut", 1)
            relay.cut()
            eventually(lambda: "closed the connection" in caplog.text)
            before = site.judged("cut")
            eventually(lambda: site.judged("cut") > before + 4)
        assert site.outcomes("cut") == [ADA]


def test_an_agents_clock_can_jump_a_year_either_way_and_events_keep_the_servers_time(site):
    keys, start = site.pair("clock"), now()
    with LiveCamera([site.contact], keys) as camera, camera.showing(ADA):
        for visits, jump_s in enumerate((YEAR_S, -2 * YEAR_S, 0), 1):
            site.events("clock", visits)
            camera.clock_s += jump_s
    send_visit(site.contact, keys, ADA, times_s=[0, YEAR_S, -YEAR_S, 1e12, -1e12] * 2)
    assert site.outcomes("clock", 4) == [ADA] * 4
    for event in site.events("clock"):
        assert start <= datetime.fromisoformat(event["started_at"])
        assert datetime.fromisoformat(event["decided_at"]) <= now()
