"""A door's inputs, from their levels on a pin or at the reader to what they mean. No clock, no I/O."""

from collections.abc import Callable
from dataclasses import dataclass, field

from transom_agent.door_settings import InputSettings
from transom_protocol.door.state import Line


@dataclass
class Switch:
    """A level counts once it has lasted for `debounce_s`."""

    settings: InputSettings
    is_high: Callable[[], bool | None]
    """None while it cannot be read."""
    _settled: bool | None = None
    _latest: tuple[bool | None, float] = (None, 0.0)

    def is_active(self, now_s: float) -> bool | None:
        if (level := self.is_high()) != self._latest[0]:
            self._latest = level, now_s
        if now_s - self._latest[1] >= self.settings.debounce_s:
            self._settled = level
        return None if self._settled is None else self._settled == self.settings.active_high


@dataclass
class Switches:
    by_line: dict[Line, Switch]
    is_reader_tampered: Callable[[], bool] = lambda: False
    _levels: dict[Line, bool] = field(default_factory=dict)

    def levels(self, now_s: float) -> dict[Line, bool]:
        """One that cannot be read stays as it was. But no exit button is taken to be held down for ever."""
        for line, switch in self.by_line.items():
            if (is_active := switch.is_active(now_s)) is not None or line is Line.EXIT_BUTTON:
                self._levels[line] = bool(is_active)
        is_tampered = self._levels.get(Line.TAMPER, False) or self.is_reader_tampered()
        return self._levels | {Line.TAMPER: is_tampered}
