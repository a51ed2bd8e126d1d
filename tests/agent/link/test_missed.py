import pytest

from transom_agent.link.missed import MissedVisits
from transom_protocol.messages import Alive, Mode, Receipt, TrackClosed, TrackEnd, TrackStart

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
    missed = MissedVisits((reported := []).append)
    for now_s, step in enumerate(story):
        if step is LOST:
            missed.lose_link()
        elif isinstance(step, TrackStart | TrackEnd):
            missed.note_sent(step, now_s)
        else:
            missed.note_reply(step)
    times = [(visit.started_s, visit.ended_s) for visit in reported]
    assert times == ([(story.index(START), story.index(END))] if is_missed else [])
