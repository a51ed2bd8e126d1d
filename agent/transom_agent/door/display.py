"""Which signal the visitor is shown: an answer, or else a cue, or else how the door stands."""

from collections.abc import Sequence
from math import inf

from transom_agent.door.hardware import Indicator
from transom_agent.door.signals import Signal
from transom_protocol.messages import Cue

CUE_S = 0.7
"""Longer than the gap between the crops of a head that shows no face."""
CUES = {Cue.COME_CLOSER: Signal.COME_CLOSER, Cue.LOOK_HERE: Signal.LOOK_HERE}


class Display:
    def __init__(self, indicators: Sequence[Indicator]) -> None:
        self._indicators = indicators
        self._answer = self._cue = (Signal.READY, -inf)
        """Each with the time until which it holds."""
        self._shown: tuple[Signal | None, float] = (None, -inf)

    def answer(self, signal: Signal, until_s: float) -> None:
        """It is shown afresh, even if it is the same as the last."""
        self._answer, self._shown = (signal, until_s), (None, -inf)

    def withdraw_answer(self) -> None:
        self._answer = Signal.READY, -inf

    def answer_at(self, now_s: float) -> Signal | None:
        return self._answer[0] if now_s < self._answer[1] else None

    def cue(self, cue: Cue, now_s: float) -> None:
        self._cue = CUES[cue], now_s + CUE_S

    def show(self, standing: Signal, now_s: float) -> None:
        takes_cue = now_s < self._cue[1] and standing in (Signal.READY, Signal.LOOK_HERE)
        signal = self.answer_at(now_s) or (self._cue[0] if takes_cue else standing)
        if signal is not self._shown[0]:
            self._shown = signal, now_s
        for indicator in self._indicators:
            indicator.show(signal, self._shown[1], now_s)
