import time

import msgspec
import pytest

from transom_agent.link import reports
from transom_agent.link.reports import REPORT_AGAIN_S, REPORTS_AT_ONCE, KeptReports
from transom_protocol.clock import steady_s
from transom_protocol.door.state import DoorEventKind
from transom_protocol.messages import DoorReport, Missed, MissedVisit


def opened(number):
    return DoorReport(number, DoorEventKind.OPENED, number)


def ids(due):
    return [report.id for report in due]


def test_the_newest_are_kept_and_reported_in_order_until_they_are_stored(monkeypatch):
    monkeypatch.setattr(reports, "MAX_KEPT_REPORTS", 100)
    kept = KeptReports()
    for number in range(105):
        kept.add(opened(number))
    first = kept.due(0)
    assert ids(first) == list(range(5, 5 + REPORTS_AT_ONCE))
    assert (kept.due(1), kept.due(REPORT_AGAIN_S)) == ([], first)
    for report in first:
        kept.note_stored(report.id)
    assert kept.due(REPORT_AGAIN_S)[0].id == 5 + REPORTS_AT_ONCE


def test_they_outlast_a_restart_and_a_power_cut_costs_only_the_line_that_it_cut(tmp_path, caplog):
    kept = KeptReports(file := tmp_path / "reports")
    for report in (MissedVisit(1, Missed.BADGE_PASSED_ON, 10, 12), opened(2)):
        kept.add(report)
        kept.save()
    visit, event = KeptReports(file).due(0)
    assert (visit.started_s, visit.ended_s, event.at_s) == pytest.approx((10, 12, 2), abs=0.5)
    assert file.stat().st_mode & 0o077 == 0

    file.write_bytes(file.read_bytes()[:-9])
    (kept := KeptReports(file)).add(opened(3))
    kept.save()
    assert ids(KeptReports(file).due(0)) == [1, 3]
    assert "reports" in caplog.text


def test_what_is_stored_leaves_the_disk(tmp_path):
    (kept := KeptReports(file := tmp_path / "reports")).add(opened(1))
    kept.save()
    kept.note_stored(1)
    kept.save()
    assert KeptReports(file).due(0) == []


def test_what_could_not_be_written_is_written_later(tmp_path):
    (kept := KeptReports(file := tmp_path / "gone" / "reports")).add(opened(1))
    kept.save()
    file.parent.mkdir()
    kept.save()
    assert ids(KeptReports(file).due(0)) == [1]


def test_the_file_of_a_released_agent_is_read_and_an_older_server_is_sent_only_visits(tmp_path):
    visit = {
        "type": "MissedVisit",
        "id": 7,
        "what": "visit",
        "started_s": time.time(),
        "ended_s": time.time(),
    }
    (file := tmp_path / "reports").write_bytes(msgspec.json.encode([visit]))
    (kept := KeptReports(file)).add(opened(8))
    (due,) = kept.due(0, with_events=False)
    assert (due.id, due.started_s) == (7, pytest.approx(steady_s(), abs=60))
