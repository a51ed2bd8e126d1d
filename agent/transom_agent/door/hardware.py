"""What the controller asks of a door's devices. One thread uses them all, and none may keep it waiting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from transom_agent.door.signals import Signal
from transom_protocol.door.state import Line
from transom_protocol.messages import Card


class Device(Protocol):
    def service(self, now_s: float) -> str | None:
        """Called many times a second, to look after itself. Returns what is wrong with it."""


class Reader(Device, Protocol):
    def entries(self, now_s: float) -> list[Card | str]:
        """The cards that were presented just now, and the PINs that were typed."""


class Lock(Device, Protocol):
    @property
    def unlock_s(self) -> float:
        """How long a visitor has to go through."""

    def release(self, until_s: float) -> bool:
        """Until then on the steady clock, in place of any time given before. False if it cannot."""


class Panel(Device, Protocol):
    """Another system's, which has the lock."""

    def offer(self, card: Card | None, expires_s: float) -> bool:
        """Once, before `expires_s` on the steady clock or never. False if it cannot."""


class Inputs(Protocol):
    def levels(self, now_s: float) -> Mapping[Line, bool]:
        """Whether each is active, of those that are wired and have settled."""


class Indicator(Protocol):
    def show(self, signal: Signal, since_s: float, now_s: float) -> None:
        """Called many times a second. The signal is a new one whenever `since_s` changes."""


@dataclass(frozen=True)
class Hardware:
    """It has either a lock or a panel."""

    lock: Lock | None = None
    panel: Panel | None = None
    reader: Reader | None = None
    inputs: Inputs | None = None
    indicators: Sequence[Indicator] = ()
    passes_badges_when_away: bool = False
