"""The server cannot write to its SQLite file for a while."""

import resource
import sqlite3
from contextlib import closing, contextmanager

from tests.daemons import eventually
from tests.faults.cameras import ADA, BO, STRANGER, send_visit


@contextmanager
def full_disk(process):
    """The kernel refuses the process every write to a file. Its pipes and sockets still work."""
    before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)


def hold_two_visits(site, camera, keys):
    for person in (ADA, STRANGER):
        send_visit(site.contact, keys, person)
    eventually(lambda: site.metric("visits_waiting") >= 2)
    assert site.events(camera) == []


def test_outcomes_wait_out_a_full_disk_and_an_enrolment_is_refused(site, tmp_path):
    keys = site.pair("full")
    with full_disk(site.server):
        hold_two_visits(site, "full", keys)
        site.server.wait_for_log("outcomes wait until they can be stored")
        assert site.upload(BO, BO, tmp_path).is_error
    assert site.outcomes("full", 2) == [ADA, "unknown"]
    assert site.stored_all_printed("full")
    assert site.gallery.people.find(BO) is None


def test_outcomes_wait_out_a_locked_database(site):
    keys = site.pair("locked")
    with closing(sqlite3.connect(site.gallery.database.file, timeout=60, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        hold_two_visits(site, "locked", keys)
    assert site.outcomes("locked", 2) == [ADA, "unknown"]
    assert site.stored_all_printed("locked")
