"""What the visitor is shown, on the reader's own lamp and buzzer or on separate ones."""

from enum import Enum, Flag
from typing import NamedTuple

TICK_S = 0.1
"""OSDP's unit for lamps and buzzers."""


class Colour(Flag):
    DARK = 0
    RED = 1
    GREEN = 2
    AMBER = RED | GREEN


class Pattern(NamedTuple):
    """In ticks. A beep lasts one, and so does the pause after it."""

    colour: Colour
    on: int = 1
    off: int = 0
    beeps: int = 0

    def colour_at(self, elapsed_s: float) -> Colour:
        return self.colour if elapsed_s / TICK_S % (self.on + self.off) < self.on else Colour.DARK

    def sounds_at(self, elapsed_s: float) -> bool:
        return elapsed_s / TICK_S < 2 * self.beeps and elapsed_s / TICK_S % 2 < 1


class Signal(Enum):
    """Only the green ones share a rhythm, so they can be told apart without telling red from green."""

    READY = Pattern(Colour.DARK)
    COME_CLOSER = Pattern(Colour.AMBER, 5, 5)
    LOOK_HERE = Pattern(Colour.AMBER, 2, 2)
    ENTER_PIN = Pattern(Colour.AMBER, 1, 4, beeps=2)
    GRANTED = Pattern(Colour.GREEN, beeps=1)
    UNLOCKED = Pattern(Colour.GREEN)
    LOCKED_DOWN = Pattern(Colour.RED, 8, 2)
    REFUSED = Pattern(Colour.RED, 1, 1, beeps=3)
    OUT_OF_SERVICE = Pattern(Colour.RED, 2, 18)
