import pytest
from pydantic import ValidationError

from transom_agent.door.inputs import Switch, Switches
from transom_agent.door.keypad import FORGET_AFTER_S, Keypad
from transom_agent.door_settings import HardwareSettings, InputSettings
from transom_protocol.door.state import Line

RELAY, PANEL = {"relay": {"pin": 17, "active_high": True}}, {"panel": {"port": "/dev/ttyUSB1"}}


def played(line, levels, *, active_high=True):
    """One level every 30 ms."""
    switch = Switch(InputSettings(pin=5, active_high=active_high), iter(levels).__next__)
    switches = Switches({line: switch})
    return [switches.levels(0.03 * turn).get(line) for turn in range(len(levels))]


@pytest.mark.parametrize("active_high", [True, False])
def test_a_level_counts_once_it_has_settled(active_high):
    levels = [bool(level) == active_high for level in (0, 0, 0, 1, 0, 1, 1, 1, 0, 1)]
    assert played(Line.CONTACT, levels, active_high=active_high) == [None, None, *[False] * 5, *[True] * 3]


def test_when_its_reader_is_lost_a_fire_goes_on_and_an_exit_button_is_let_go():
    levels = [True] * 3 + [None] * 3
    assert [played(line, levels)[-1] for line in (Line.FIRE, Line.EXIT_BUTTON)] == [True, False]


def test_a_pin_ends_with_the_hash_key_and_the_star_or_a_pause_starts_it_afresh():
    keypad = Keypad()
    assert [keypad.press(keys, 0) for keys in (b"25", b"80\r", b"\r", b"9\x7f731#")] == [
        [],
        ["2580"],
        [],
        ["731"],
    ]
    keypad.press(b"99", 1)
    assert keypad.press(b"2580\r", 1.1 + FORGET_AFTER_S) == ["2580"]


@pytest.mark.parametrize(
    ("door", "cause"),
    [
        (RELAY | {"fire": {"pin": 5}}, "active_high"),
        (RELAY | {"fire": {"active_high": True}}, "either a pin or a reader_input"),
        (RELAY | {"fire": {"pin": 17, "active_high": True}}, "the same pin"),
        (RELAY | {"contact": {"reader_input": 0, "active_high": True}}, "needs a reader"),
        (PANEL | {"fire": {"pin": 5, "active_high": True}}, "a panel has the lock"),
    ],
)
def test_an_input_that_cannot_work_is_refused(door, cause):
    with pytest.raises(ValidationError, match=cause):
        HardwareSettings(**door)
