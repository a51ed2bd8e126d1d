import pytest

from transom_agent.link.missed import MAX_KEPT, REPORT_AGAIN_S, REPORTS_AT_ONCE, MissedVisits
from transom_protocol.messages import Alive, Missed, Mode, Receipt, Stored, TrackClosed, TrackEnd, TrackStart

START, END, LOST = TrackStart(1, Mode.LIVE), TrackEnd(1), None
SEEN, DECIDED, CLOSED = Receipt(1, slow_down=False), Receipt(1, slow_down=True), TrackClosed(1)


@pytest.mark.parametrize(
    ("story", "is_missed"),
    [
        ([START, END], True),
        ([Alive(), START, SEEN, END, CLOSED, LOST], False),
        ([Alive(), START, END, LOST], True),
        ([Alive(), START, SEEN, LOST, END], True),
        ([Alive(), START, DECIDED, LOST, END], False),
        ([START, Alive(), SEEN, END, CLOSED], False),
        ([START, Alive(), END, CLOSED], True),
        ([START, Alive(), Receipt(1, slow_down=False, missed=True), END, CLOSED], True),
        ([TrackStart(1, Mode.REPLAY), END], False),
    ],
)
def test_a_live_visit_is_missed_unless_a_server_has_its_outcome(story, is_missed):
    missed = MissedVisits()
    for now_s, step in enumerate(story):
        if step is LOST:
            missed.lose_link()
        elif isinstance(step, TrackStart | TrackEnd):
            missed.note_sent(step, now_s)
        else:
            missed.note_reply(step)
    times = [(visit.started_s, visit.ended_s) for visit in missed.due(100)]
    assert times == ([(story.index(START), story.index(END))] if is_missed else [])


def test_the_newest_are_kept_and_reported_in_order_until_they_are_stored():
    missed = MissedVisits()
    for number in range(MAX_KEPT + 5):
        missed.add(Missed.VISIT, number, number)
    first = missed.due(0)
    assert [visit.started_s for visit in first] == list(range(5, 5 + REPORTS_AT_ONCE))
    assert (missed.due(1), missed.due(REPORT_AGAIN_S)) == ([], first)
    for visit in first:
        missed.note_reply(Stored(visit.id))
    assert missed.due(REPORT_AGAIN_S)[0].started_s == 5 + REPORTS_AT_ONCE


def test_they_outlast_a_restart_and_a_broken_file_does_not_stop_one(tmp_path, caplog):
    missed = MissedVisits(file := tmp_path / "missed.json")
    missed.add(Missed.BADGE_PASSED_ON, 10, 12)
    missed.save()
    (before,), (after,) = missed.due(0), MissedVisits(file).due(0)
    assert (after.id, after.what) == (before.id, before.what)
    assert (after.started_s, after.ended_s) == pytest.approx((10, 12), abs=0.5)

    file.write_bytes(file.read_bytes()[:20])
    assert MissedVisits(file).due(0) == []
    assert "missed.json" in caplog.text
