"""A door with no hardware, for demonstrations and tests. Give an `Agent` its `hardware`."""

from collections.abc import Callable
from math import inf
from queue import SimpleQueue

from transom_agent.door.hardware import Hardware
from transom_agent.door.signals import Signal
from transom_protocol.cards import cards_with, normal_form
from transom_protocol.clock import steady_s
from transom_protocol.door.state import Line
from transom_protocol.errors import InputError
from transom_protocol.messages import Card


class SimulatedDoor:
    """A reader with a keypad and a lamp, a lock, and every input. Any thread may work it."""

    def __init__(self, unlock_s: float = 3.0, on_signal: Callable[[Signal], None] = lambda _: None) -> None:
        """`on_signal` is called on the agent's thread, each time that the visitor is shown something."""
        self.unlock_s, self.signal = unlock_s, Signal.OUT_OF_SERVICE
        self.hardware = Hardware(lock=self, reader=self, inputs=self, indicators=[self])
        self._on_signal, self._signal_s, self._released_until_s = on_signal, -inf, -inf
        self._entries = SimpleQueue[Card | str]()
        self._changes = SimpleQueue[tuple[Line, bool]]()
        self._levels = dict.fromkeys(Line, False)
        self._is_read = False

    @property
    def is_unlocked(self) -> bool:
        return steady_s() < self._released_until_s

    def present(self, badge: str | Card) -> None:
        if not (cards := [badge] if isinstance(badge, Card) else cards_with(normal_form(badge))):
            raise InputError(f"no reader can send the badge {badge!r}")
        self._entries.put(cards[0])

    def type_pin(self, pin: str) -> None:
        self._entries.put(pin)

    def open(self) -> None:
        """By force, if it is locked."""
        self._changes.put((Line.CONTACT, True))

    def close(self) -> None:
        self._changes.put((Line.CONTACT, False))

    def press_exit(self) -> None:
        for is_pressed in (True, False):
            self._changes.put((Line.EXIT_BUTTON, is_pressed))

    def set_fire(self, is_active: bool) -> None:
        self._changes.put((Line.FIRE, is_active))

    def set_tamper(self, is_active: bool) -> None:
        self._changes.put((Line.TAMPER, is_active))

    # The rest is for the agent.

    def service(self, now_s: float) -> None:
        pass

    def entries(self, now_s: float) -> list[Card | str]:
        return [] if self._entries.empty() else [self._entries.get()]

    def levels(self, now_s: float) -> dict[Line, bool]:
        """It is first seen at rest, and then with one change at a time, so that none is missed."""
        if self._is_read and not self._changes.empty():
            self._levels.update([self._changes.get()])
        self._is_read = True
        return self._levels.copy()

    def release(self, until_s: float) -> bool:
        self._released_until_s = until_s
        return True

    def show(self, signal: Signal, since_s: float, now_s: float) -> None:
        if since_s != self._signal_s:
            self.signal, self._signal_s = signal, since_s
            self._on_signal(signal)
