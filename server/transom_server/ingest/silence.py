"""What arrives just after a long silence may have been sent at any time in it. No clock."""

from math import inf

from transom_protocol.limits import QUIET_AFTER_S

BUFFERS_EMPTY_AFTER_S = 1.0


class Silence:
    """Of something that is heard from every second while all is well."""

    def __init__(self) -> None:
        self._heard_s = inf
        self._ended_s = -inf

    def hear(self, now_s: float) -> None:
        if now_s - self._heard_s > QUIET_AFTER_S:
            self._ended_s = now_s
        self._heard_s = now_s

    def has_just_ended(self, now_s: float) -> bool:
        return now_s - self._ended_s < BUFFERS_EMPTY_AFTER_S
