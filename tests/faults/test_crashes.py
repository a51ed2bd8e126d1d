"""A server or an enrolment dies. Nothing acknowledged is lost, and nothing is left half-written."""

import os
import signal
import sqlite3
from contextlib import closing

import httpx
import pytest

from tests.daemons import eventually
from tests.faults.cameras import ADA, BO, STRANGER, LiveCamera, recording, send_visit
from tests.faults.sites import Site
from transom.processes import Process
from transom_agent.link.connection import Connection
from transom_protocol.messages import Mode, Sighting

DOOMED = "Cut short"
FATAL_TRACK = 2**50
FAULTS = f"""
import os, signal
from sqlalchemy import Engine, event
from transom_server.pipeline.judging import Pipeline

@event.listens_for(Engine, "commit")
def die_with_all_written_but_not_committed(connection):
    if connection.connection.execute("SELECT 1 FROM people WHERE name = '{DOOMED}'").fetchone():
        os.kill(os.getpid(), signal.SIGKILL)

see = Pipeline._see
Pipeline._see = lambda self, job, *rest: 1 / 0 if job.track.id == {FATAL_TRACK} else see(self, job, *rest)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site"), patch=FAULTS) as site:
        site.enrol(ADA)
        yield site


def is_whole(gallery):
    with closing(sqlite3.connect(gallery.database.file)) as connection:
        checks = [
            connection.execute(f"PRAGMA {check}_check").fetchall() for check in ("integrity", "foreign_key")
        ]
        (looks,) = connection.execute("SELECT count(*) FROM looks").fetchone()
    return checks == [[("ok",)], []] and looks == len(gallery.people.all())


def test_a_server_killed_mid_visit_keeps_its_visits_and_the_agent_finds_it_again(site):
    with LiveCamera([site.contact], site.pair("killed")) as camera, camera.showing(ADA):
        site.events("killed", 1)
        os.kill(site.server.pid, signal.SIGKILL)
        assert site.restart() == -signal.SIGKILL
        assert site.outcomes("killed", 2) == [ADA, ADA]
    assert site.stored_all_printed("killed")
    assert is_whole(site.gallery)


def test_a_server_killed_mid_enrolment_keeps_what_it_acknowledged_and_none_of_the_rest(site, tmp_path):
    assert site.upload(BO, BO, tmp_path).status_code == 201
    with pytest.raises(httpx.TransportError):
        site.upload(DOOMED, STRANGER, tmp_path)
    assert site.restart() == -signal.SIGKILL
    keys = site.pair("enrolled")
    for person in (BO, STRANGER):
        send_visit(site.contact, keys, person)
    assert site.outcomes("enrolled", 2) == [BO, "unknown"]
    assert site.gallery.people.find(DOOMED) is None
    assert is_whole(site.gallery)


def test_a_command_killed_mid_enrolment_stores_nothing_and_leaves_the_server_no_lock(site, tmp_path):
    arguments = (DOOMED, recording(STRANGER, tmp_path), "--consent", "simulated", "--data", site.data)
    with Process("enroll", *arguments, environment=site.environment) as enrolment:
        assert (enrolment.wait(), enrolment.output) == (-signal.SIGKILL, [])
    send_visit(site.contact, site.pair("beside"), STRANGER)
    assert site.outcomes("beside", 1) == ["unknown"]
    assert site.gallery.people.find(DOOMED) is None
    assert is_whole(site.gallery)


def test_a_worker_that_crashes_ends_the_open_visits_and_then_the_server_for_a_restart(site):
    keys = site.pair("worker")
    with LiveCamera([site.contact], keys) as camera, closing(Connection(site.contact, keys)) as fatal:
        with camera.showing(STRANGER):
            eventually(lambda: site.judged("worker"))
            fatal.send(Sighting(FATAL_TRACK, Mode.LIVE, 0, b""))
            assert site.server.wait() == 1
        assert "ZeroDivisionError: division by zero" in site.server.log
        assert sorted(site.outcomes("worker")) == ["no_face", "unknown"]
        site.restart()
        with camera.showing(ADA):
            eventually(lambda: ADA in site.outcomes("worker"))
    assert site.stored_all_printed("worker")
