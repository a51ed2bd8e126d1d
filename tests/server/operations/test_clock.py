"""A host's clock that is wrong, or jumps, loses nothing."""

import json
import subprocess
import sys
from datetime import timedelta
from types import SimpleNamespace

import pytest

from tests.daemons import faking_the_date
from tests.galleries import STRANGER, add, let_servers_run, undelivered, visit
from transom.demo.recordings import ENROLMENTS
from transom.processes import Process, ServerProcess
from transom_server.operations.actor import Actor
from transom_server.operations.housekeeping import keep_house
from transom_server.settings import PrivacySettings
from transom_server.storage import clock
from transom_server.storage.consent import GRACE
from transom_server.storage.folder_lock import locked
from transom_server.storage.schema import now


@pytest.fixture
def clock_at(tmp_path_factory):
    """Gives a process another date, in libfaketime's notation."""
    faking = faking_the_date(tmp_path_factory.mktemp("faking"))
    return lambda time: faking | {"FAKETIME": time}


def transom(gallery, *arguments, under=None):
    return Process(*arguments, "--data", gallery.folder, environment=under).finish().output


def test_a_process_under_another_date_can_wait_for_a_lock(clock_at, tmp_path):
    waiting = (
        "from transom_server.storage.folder_lock import locked\n"
        "with locked('.', alone=True, patience_s=0.01): pass"
    )
    with locked(tmp_path, alone=True):
        ended = subprocess.run(
            [sys.executable, "-c", waiting],
            cwd=tmp_path,
            env=clock_at("+400d"),
            capture_output=True,
            check=False,
        )
    assert ended.stderr.splitlines()[-1].startswith(b"BlockingIOError")


def test_commands_under_a_clock_400_days_ahead_lose_no_one(sqlite, clock_at, tmp_path):
    ada = add(sqlite, "Ada")
    (listed,) = transom(sqlite, "people", "--json", under=clock_at("+400d"))
    assert json.loads(listed)["suspended"]
    assert "people: 1" in transom(sqlite, "backup", tmp_path / "backup", under=clock_at("+400d"))[0]
    assert sqlite.people.all() == [ada]


def test_a_server_under_a_clock_400_days_ahead_only_suspends(sqlite, clock_at):
    ada = add(sqlite, "Ada")
    event = visit(sqlite, STRANGER, destinations=["mqtt"])
    with ServerProcess(sqlite.folder, environment=clock_at("+400d")) as server:
        server.wait_for_log(f"the consent of person {ada.id} has expired")
    assert sqlite.people.all() == [ada]
    assert [each.event for each in sqlite.visits.page()] == [event]
    assert undelivered(sqlite) == {"mqtt": 1}

    let_servers_run(sqlite, GRACE)  # With the clock put right.
    keep_house(Actor(sqlite), PrivacySettings())
    assert sqlite.people.all() == [ada]


def test_someone_enrolled_in_1970_is_there_to_be_renewed(sqlite, clock_at):
    in_1970 = clock_at("@1970-01-02 00:00:00")
    transom(sqlite, "enroll", "Ada", ENROLMENTS[0], "--consent", "form 7", under=in_1970)
    keep_house(Actor(sqlite), PrivacySettings())
    assert sqlite.people.named("Ada").consent.expires_at.year == 1971
    transom(sqlite, "people", "renew", "Ada", "--consent", "form 7")
    assert [person.name for person in sqlite.people.all()] == ["Ada"]


def test_a_jump_ahead_counts_once_the_clock_has_kept_to_it(gallery, monkeypatch):
    gallery.clock.tick()
    monkeypatch.setattr(clock, "now", lambda: now() + timedelta(days=400))
    for run, is_believed in ((clock.SETTLING - timedelta(hours=1), False), (timedelta(hours=2), True)):
        let_servers_run(gallery, run, clock.now())
        assert (gallery.clock.tick().settled > now() + timedelta(days=399)) == is_believed


def test_running_time_counts_two_servers_once_and_not_a_pause(gallery, other, monkeypatch):
    running_s = []
    for time_s in (0, 60, 120, 10**8):
        monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda time_s=time_s: time_s))
        gallery.clock.tick()
        running_s.append(other.clock.tick().running_s)
    assert running_s == [0, 60, 120, 120 + clock.LONGEST_STEP_S]
