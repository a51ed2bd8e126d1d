"""Events are held up on their way out. An old one never passes for fresh, and no reader stops the others."""

import fcntl
import json
import os
import signal
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.daemons import Mosquitto, eventually, faking_the_date
from tests.faults.cameras import ADA, LiveCamera, send_visit
from tests.faults.relay import Relay
from tests.faults.sites import Site
from tests.galleries import door_id
from tests.receivers import PROCESSING, receiving
from transom.processes import Process
from transom_agent.doctor.link import check_link
from transom_agent.link.connection import Connection
from transom_protocol.keys import Contact, KeyPair
from transom_protocol.messages import Mode, TrackClosed, TrackEnd, TrackStart
from transom_server.operations.actor import Actor
from transom_server.operations.doors import allow

FRESH_S = 2
FILLING_LINES = 40
FREEZE_AT_THE_DECISION = """
import signal
from transom_server.pipeline.reporting import Reporter

doomed = {"frozen"}

def report(self, track, *rest, report=Reporter._report, **named):
    if track.camera in doomed:
        doomed.clear()
        signal.raise_signal(signal.SIGSTOP)
    report(self, track, *rest, **named)

Reporter._report = report
"""


@pytest.fixture(scope="module")
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture(scope="module")
def site(tmp_path_factory, receiver, broker):
    """Its date is off by the seconds in the file `clock`."""
    site = Site(tmp_path_factory.mktemp("site"), patch=FREEZE_AT_THE_DECISION)
    (site.folder / "clock").write_text("+0")
    site.environment |= faking_the_date(site.folder) | {
        "FAKETIME_TIMESTAMP_FILE": str(site.folder / "clock"),
        "FAKETIME_NO_CACHE": "1",
        "NO_FAKE_STAT": "1",
        "TRANSOM_SERVER_INTEGRATIONS__FRESH_S": str(FRESH_S),
        "TRANSOM_SERVER_INTEGRATIONS__WEBHOOKS": json.dumps([receiver.settings]),
        "TRANSOM_SERVER_INTEGRATIONS__MQTT__HOST": "127.0.0.1",
        "TRANSOM_SERVER_INTEGRATIONS__MQTT__PORT": str(broker.port),
    }
    with site:
        site.enrol(ADA)
        yield site


def door(site, camera):
    keys = site.pair(camera)
    allow(Actor(site.gallery), door_id(site.gallery, camera), "person", [site.gallery.people.find(ADA).id])
    return keys


def standing(event):
    return event["person"], event["late"], event["allowed"]


def comes_fresh(site, receiver, camera, keys):
    """A busy machine can make an event late in truth, so this may take several visits."""

    def visit():
        before = len(receiver.events(camera))
        send_visit(site.contact, keys, ADA)
        return (ADA, False, True) in map(standing, eventually(lambda: receiver.events(camera)[before:]))

    return eventually(visit)


@contextmanager
def clock_off_by(site, seconds):
    def put(offset_s):
        (site.folder / "next").write_text(f"{offset_s:+}")
        (site.folder / "next").replace(site.folder / "clock")

    put(seconds)
    try:
        yield
    finally:
        put(0)


@contextmanager
def unread(process):
    """Its stdout and stderr, each in a pipe that is soon full."""
    for stream in (process._child.stdout, process._child.stderr):
        fcntl.fcntl(stream, fcntl.F_SETPIPE_SZ, 4096)
    with process._changed:  # The threads that read them wait for this.
        yield


def fill_the_output(site):
    with closing(Connection(site.contact, site.pair("filler"))) as filler:
        for track in range(FILLING_LINES):  # Each gives a line on stdout and one on stderr.
            filler.send(TrackStart(track, Mode.LIVE))
            filler.send(TrackEnd(track))
            eventually(lambda: TrackClosed in map(type, list(filler.receive(1))))
            assert "not paired" in check_link(site.contact, KeyPair.generate(), 60).detail


def test_a_name_decided_across_a_freeze_is_late(site, receiver):
    with LiveCamera([site.contact], door(site, "frozen")) as camera:
        with camera.showing(ADA):
            eventually(lambda: "State:\tT" in Path(f"/proc/{site.server.pid}/status").read_text())
        time.sleep(FRESH_S)
        os.kill(site.server.pid, signal.SIGCONT)
        assert standing(site.events("frozen", 1)[0]) == (ADA, True, False)
        assert standing(eventually(lambda: receiver.events("frozen"))[0]) == (ADA, True, False)


def test_the_time_that_crops_spent_in_the_network_counts(site):
    with (
        Relay(site.contact.address) as relay,
        LiveCamera([Contact(site.contact.key, relay.address)], door(site, "slow link")) as camera,
    ):
        with camera.showing(ADA):
            site.events("slow link", 1)
        with relay.black_hole():  # For too short a time to be taken for an outage.
            with camera.showing(ADA):
                time.sleep(0.8)
            time.sleep(FRESH_S + 0.2)
        event = site.events("slow link", 2)[1]
    assert event["late"] or event["outcome"] == "no_face", event


@pytest.mark.parametrize("step_s", [-40, -400 * 86_400])
def test_putting_the_clock_back_neither_freshens_a_failed_delivery_nor_strands_it(site, receiver, step_s):
    camera, receiver.status = f"clock {step_s}", 500
    send_visit(site.contact, door(site, camera), ADA)
    eventually(lambda: receiver.events(camera))
    with clock_off_by(site, step_s):
        time.sleep(FRESH_S)
        failed, receiver.status = len(receiver.events(camera)), 204
        assert standing(eventually(lambda: receiver.events(camera)[failed:])[0]) == (ADA, True, False)


def test_a_webhook_that_never_finishes_its_answer_is_given_up_on(site, receiver):
    keys = door(site, "endless")
    receiver.statuses.append(PROCESSING)
    send_visit(site.contact, keys, ADA)
    first, again, *_ = eventually(lambda: len(events := receiver.events("endless")) > 1 and events)
    assert (again["id"], again["late"]) == (first["id"], True)
    assert comes_fresh(site, receiver, "endless", keys)


def test_unread_output_stops_nothing_and_what_waited_is_printed_as_late(site, receiver):
    keys = door(site, "unread")
    with unread(site.server):
        fill_the_output(site)
        assert comes_fresh(site, receiver, "unread", keys)
        time.sleep(FRESH_S)
    assert len(site.events("filler", FILLING_LINES)) == FILLING_LINES
    assert standing(site.events("unread", 1)[0]) == (ADA, True, False)


def test_a_server_whose_output_is_unread_still_stops_when_asked(tmp_path):
    with Site(tmp_path) as site, unread(site.server):
        fill_the_output(site)
        os.kill(site.server.pid, signal.SIGTERM)
        eventually(lambda: site.server.exit_code is not None)
    assert site.server.exit_code == 0


def test_the_metrics_and_the_doctor_tell_of_a_broker_that_is_down(site, broker):
    def delivery():
        with Process("doctor", "--json", "--data", site.data) as doctor:
            doctor.wait()
        return next(
            each for each in doctor.results if each["check"] == "delivery" and "mqtt" in each["detail"]
        )

    def gauges():
        return [
            site.metric(name, destination="mqtt", host="127.0.0.1")
            for name in ("destination_up", "outbox_events")
        ]

    eventually(lambda: gauges() == [1, 0])
    broker.stop()
    try:
        send_visit(site.contact, site.pair("no broker"), ADA)
        eventually(lambda: gauges() == [0, 1])
        finding = delivery()
        assert (finding["status"], finding["detail"]) == (
            "fail",
            "events do not reach mqtt at 127.0.0.1; 1 waiting",
        )
    finally:
        broker.start()
    eventually(lambda: gauges() == [1, 0])
    assert delivery()["status"] == "ok"
