import logging

from transom_protocol.log_once import MAX_SUBJECTS, LogOnce

log = logging.getLogger(__name__)


def test_an_outage_is_logged_once_at_each_end(caplog):
    caplog.set_level(logging.INFO)
    outage = LogOnce(log)
    for _ in range(2):
        for attempt in range(3):
            outage.warning("database", "lost at attempt %d", attempt)
        outage.end("back")
        outage.end("back")
    assert caplog.messages == ["lost at attempt 0", "back"] * 2


def test_ever_new_subjects_cannot_flood_the_log(caplog):
    once = LogOnce(log)
    for subject in range(2 * MAX_SUBJECTS):
        once.warning(subject, "refused")
    assert len(caplog.messages) == MAX_SUBJECTS
