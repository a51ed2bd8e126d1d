from transom_agent.link.outbox import MAX_WAITING_CROPS, Outbox
from transom_protocol.limits import MAX_UNANSWERED_CROPS
from transom_protocol.messages import Mode, Receipt, Sighting, TrackClosed, TrackEnd, TrackStart

CROPS = [Sighting(1, Mode.LIVE, time_s, b"") for time_s in range(20)]
START, END = TrackStart(1, Mode.LIVE), TrackEnd(1)


def filled(messages, *, lossless=False):
    outbox = Outbox(lossless=lossless)
    for message in messages:
        outbox.put(message, now_s=0)
    return outbox


def sent_to_a_prompt_server(outbox, now_s):
    sent = []
    while taken := outbox.take(now_s):
        sent += taken
        for _ in taken:
            outbox.answer(Receipt(1, slow_down=False))
    return sent


def test_only_a_few_crops_go_unanswered_and_the_end_waits_behind_them():
    outbox = filled([*CROPS[: MAX_UNANSWERED_CROPS + 1], END])
    assert outbox.take(0) == CROPS[:MAX_UNANSWERED_CROPS]
    assert outbox.take(0) == []
    outbox.answer(Receipt(1, slow_down=False))
    assert outbox.take(0) == [CROPS[MAX_UNANSWERED_CROPS], END]


def test_a_slow_server_gets_the_newest_crops():
    outbox = filled([START, *CROPS, END])
    assert sent_to_a_prompt_server(outbox, 0) == [START, *CROPS[-MAX_WAITING_CROPS:], END]
    assert outbox.dropped_crops == len(CROPS) - MAX_WAITING_CROPS


def test_crops_go_stale_quickly_and_an_outage_leaves_nothing_to_send():
    assert filled([START, CROPS[0], END]).take(1) == [START, END]
    assert filled([START, CROPS[0], END]).take(60) == []


def test_lossless_drops_nothing_and_settles_only_when_the_track_is_closed():
    outbox = filled([START, *CROPS, END], lossless=True)
    assert sent_to_a_prompt_server(outbox, 3600) == [START, *CROPS, END]
    assert not outbox.is_settled
    outbox.answer(TrackClosed(1))
    assert outbox.is_settled
