"""Strangers who connect and say nothing, or offer wrong tokens."""

import resource
import socket
import time
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import pytest

from tests.daemons import eventually
from tests.faults.cameras import ADA, LiveCamera, send_visit
from tests.faults.sites import DIRECT, Site
from tests.served import events_of
from transom_agent.link.connection import Connection
from transom_protocol.messages import TrackEnd

DESCRIPTORS = 1024
FLOOD = 1050


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(before[0], 4 * DESCRIPTORS), before[1]))
    with Site(tmp_path_factory.mktemp("site")) as site:
        resource.prlimit(site.server.pid, resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))
        site.enrol(ADA)
        yield site
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def flood(stack, port):
    for _ in range(FLOOD):
        stack.enter_context(socket.create_connection(("127.0.0.1", port), 20))


def descriptors(site):
    return len(list(Path(f"/proc/{site.server.pid}/fd").iterdir()))


@pytest.mark.parametrize("port", ["cameras", "api", "metrics"])
def test_idle_connections_are_shed_and_those_with_a_key_or_a_token_are_kept(site, port, caplog):
    server, shed = site.server, site.metric("connections_refused_total", reason="too_many")
    ports = {
        "cameras": site.contact.address.port,
        "api": httpx.URL(server.api_url).port,
        "metrics": httpx.URL(server.metrics_url).port,
    }
    headers = {"Authorization": f"Bearer {server.token(port)}"}
    with (
        LiveCamera([site.contact], site.pair(port)) as camera,
        httpx.stream(
            "GET", f"{server.api_url}/api/visits/live", headers=headers, timeout=60, **DIRECT
        ) as stream,
        ExitStack() as idle,
    ):
        eventually(lambda: site.metric("camera_connected", camera=port))
        flood(idle, ports[port])
        eventually(lambda: site.metric("connections_refused_total", reason="too_many") > shed + FLOOD / 2)
        eventually(lambda: descriptors(site) < DESCRIPTORS / 2)
        with camera.showing(ADA):
            assert next(events_of(stream))["person"] == ADA
        send_visit(site.contact, site.pair(f"new at {port}"), ADA)
        assert site.outcomes(f"new at {port}", 1) == [ADA]
        assert site.api("GET", "/api/people").is_success
    assert "closed the connection" not in caplog.text
    assert not [line for line in server.log if "Traceback" in line]


def test_one_key_cannot_hold_connections_without_end(site):
    keys, shed = site.pair("greedy"), site.metric("connections_refused_total", reason="too_many")
    with ExitStack() as stack:
        for _ in range(70):
            stack.enter_context(closing(Connection(site.contact, keys))).send(TrackEnd(0))
        eventually(lambda: site.metric("connections_refused_total", reason="too_many") == shed + 6)


def test_wrong_tokens_are_logged_counted_and_slowed_and_a_right_one_still_works(site):
    started_s = time.monotonic()
    for guess in range(7):
        headers = {"Authorization": f"Bearer guess-{guess}"}
        assert (
            httpx.get(f"{site.server.api_url}/api/people", headers=headers, timeout=60, **DIRECT).status_code
            == 401
        )
    assert time.monotonic() - started_s > 1.9
    assert site.metric("connections_refused_total", reason="wrong_token") == 7
    site.server.wait_for_log("refused a wrong or revoked token from 127.0.0.1", 60)
    assert not [line for line in site.server.log if "guess-" in line]
    assert site.api("GET", "/api/people").is_success
