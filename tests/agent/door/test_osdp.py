"""The agent's two OSDP roles, each against libosdp in the other."""

from contextlib import closing

import pytest

pytest.importorskip("osdp")

from osdp import commands

from tests.daemons import eventually
from tests.door.rig import OTHER_KEY, PANEL_KEY, READER_KEY, BadgeReader, SitePanel
from transom_agent.door import bus
from transom_agent.door.bus_key import BusKey
from transom_agent.door.panel import OsdpPanel
from transom_agent.door.reader import SETTLING_S, OsdpReader
from transom_agent.door.signals import Signal
from transom_agent.door_settings import BusSettings
from transom_protocol.clock import steady_s
from transom_protocol.messages import Card

CARD, NEXT_CARD = Card(b"\x01\x02\x03\x40", 26), Card(b"\x0a\x0b\x0c\x0d\x08", 37)


def serviced(device, until, each_turn=lambda now_s: None):
    def turn():
        device.service(steady_s())
        each_turn(steady_s())
        return until()

    return eventually(turn)


def after(seconds):
    due_s = steady_s() + seconds
    return lambda: steady_s() > due_s


def reader_on(port, folder):
    settings = BusSettings(port=str(port), key=READER_KEY)
    return OsdpReader(settings, BusKey("reader", settings, folder))


def read(reader, until):
    cards = []
    serviced(reader, lambda: until(cards), lambda now_s: cards.extend(reader.entries(now_s)))
    return cards


def test_a_card_is_read_unless_the_reader_kept_it_from_earlier(tmp_path):
    with closing(BadgeReader()) as theirs:
        theirs.present(CARD)
        with closing(reader_on(theirs.pty.path, tmp_path)) as reader:
            assert read(reader, lambda _: theirs.device.is_sc_active()) == []
            settled = after(3 * SETTLING_S)
            assert read(reader, lambda _: settled()) == []
            theirs.present(NEXT_CARD)
            assert read(reader, bool) == [NEXT_CARD]

            reader.show(Signal.REFUSED, 1, steady_s())
            serviced(reader, lambda: theirs.beeps)
            assert (theirs.lamp, theirs.beeps) == (("red", 1, 1), [3])


@pytest.mark.parametrize("key", [OTHER_KEY, None])
def test_a_reader_with_another_key_or_none_is_not_listened_to(key, monkeypatch, tmp_path):
    monkeypatch.setattr(bus, "STARTING_S", 1.5)
    with (
        closing(BadgeReader(key)) as theirs,
        closing(reader_on(theirs.pty.path, tmp_path)) as reader,
    ):
        assert read(reader, lambda _: theirs.present(CARD) or reader.service(steady_s())) == []
        assert theirs.device.get_metrics().packets_received
        assert "no secure channel with the reader" in reader.service(steady_s())


def test_a_missing_port_is_named_and_used_once_it_is_there(tmp_path):
    with closing(reader_on(tmp_path / "usb", tmp_path)) as reader:
        assert f"{tmp_path}/usb cannot be used" in reader.service(steady_s())
        with closing(BadgeReader()) as theirs:
            (tmp_path / "usb").symlink_to(theirs.pty.path)
            serviced(reader, theirs.device.is_sc_active)


@pytest.fixture
def wired(tmp_path):
    answers = []
    with closing(SitePanel()) as theirs:
        settings = BusSettings(port=theirs.pty.path, key=PANEL_KEY)
        key = BusKey("panel", settings, tmp_path)
        with closing(OsdpPanel(settings, key, lambda command, _: answers.append(command))) as panel:
            panel.service(steady_s())
            yield panel, theirs, answers


def test_the_panel_gets_each_card_bit_for_bit_and_its_answer_is_passed_on(wired):
    panel, theirs, answers = wired
    theirs.connect()
    for card in (CARD, NEXT_CARD):
        serviced(panel, lambda card=card: panel.offer(card, steady_s() + 60))
    theirs.device.submit_command(0, beep := commands.Buzzer(on_count=2, off_count=2, rep_count=2))
    serviced(panel, lambda: len(theirs.cards) == 2 and answers)
    assert (theirs.cards, answers) == ([(CARD.data, 26), (NEXT_CARD.data, 37)], [beep])


def test_a_panel_that_polls_too_late_never_gets_the_card(wired):
    panel, theirs, _ = wired
    theirs.connect()
    with theirs.device.lock:
        serviced(panel, after(0.2))
        assert panel.offer(CARD, steady_s() + 0.1)
        eventually(after(0.2))
    eventually(after(0.3))  # It polls again while the agent is still stalled.
    panel.service(steady_s())
    theirs.connect()
    serviced(panel, lambda: panel.offer(NEXT_CARD, steady_s() + 60))
    serviced(panel, lambda: theirs.cards)
    assert theirs.cards == [(NEXT_CARD.data, 37)]


def test_a_card_that_was_lost_on_the_wire_is_not_repeated_after_it_has_expired(wired, caplog):
    panel, theirs, _ = wired
    theirs.connect()
    theirs.pty.loses_cards = True
    assert panel.offer(CARD, steady_s() + 0.5)
    serviced(panel, lambda: "did not take a card in time" in caplog.text)
    eventually(after(0.1))
    theirs.pty.loses_cards = False
    serviced(panel, after(1.5))
    assert theirs.cards == []


@pytest.mark.parametrize("key", [OTHER_KEY, None])
def test_a_panel_with_another_key_or_none_gets_no_card(wired, key):
    panel, theirs, _ = wired
    theirs.start(key)
    serviced(panel, lambda: theirs.device.get_metrics(0).packets_received)
    tried = after(1)
    serviced(panel, lambda: panel.offer(CARD, steady_s() + 60) or tried())
    assert (panel.offer(CARD, steady_s() + 60), theirs.cards) == (False, [])
