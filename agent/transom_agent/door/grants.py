"""Whether a grant may open this door. Every age is by the agent's own record. No clock, no I/O."""

import secrets
from typing import NamedTuple

from transom_protocol.limits import ATTEMPT_S, GRANT_S
from transom_protocol.messages import Attempt, Card, Grant


class Opening(NamedTuple):
    card: Card | None
    expires_s: float


class Grants:
    """A grant must name an open attempt or a recent crop of this agent's, and uses up what it names.

    So one for another door, for an earlier run or that was used before names nothing.
    """

    def __init__(self) -> None:
        self.attempt: Attempt | None = None
        self.wants_pin = False
        self._captured_s: dict[tuple[int, float], float] = {}

    def begin(self, now_s: float, *, card: Card | None = None, request: int | None = None) -> Attempt:
        self.attempt = Attempt(secrets.randbits(52), now_s, card, request)
        self.wants_pin = False
        return self.attempt

    def ask_for_pin(self, attempt: int) -> bool:
        """Whether that is the open attempt."""
        is_open = self.attempt is not None and self.attempt.attempt == attempt
        self.wants_pin |= is_open
        return is_open

    def is_overdue(self, now_s: float) -> bool:
        """Whether the server should have answered the open attempt by now."""
        return self.attempt is not None and now_s - self.attempt.read_s > ATTEMPT_S + GRANT_S

    def end(self, attempt: int) -> Attempt | None:
        """The attempt, if it was the open one."""
        if self.attempt is None or self.attempt.attempt != attempt:
            return None
        ended, self.attempt = self.attempt, None
        return ended

    def note_crop(self, track: int, time_s: float, captured_s: float) -> None:
        recent = self._captured_s.items()
        self._captured_s = {crop: at_s for crop, at_s in recent if captured_s - at_s < GRANT_S}
        self._captured_s.setdefault((track, time_s), captured_s)

    def forget_track(self, track: int) -> None:
        self._captured_s = {crop: at_s for crop, at_s in self._captured_s.items() if crop[0] != track}

    def redeem(self, grant: Grant, now_s: float) -> Opening | None:
        card, cause_s = grant.card, None
        if grant.attempt is not None:
            is_overdue = self.is_overdue(now_s)
            if not (attempt := self.end(grant.attempt)) or is_overdue:
                return None
            card, cause_s = attempt.card or card, attempt.read_s
        if grant.crop:
            cause_s = self._captured_s.get(grant.crop)
            self.forget_track(grant.crop[0])
        if cause_s is None or now_s >= cause_s + GRANT_S:
            return None
        return Opening(card, cause_s + GRANT_S)
