"""Puts the agent's times on a server's clock. Neither host's date plays a part. No clock, no I/O."""

from collections import deque

READINGS = 10
"""Of one a second: few enough that the clocks cannot drift apart, and enough that one came promptly."""


class ServerClock:
    """A reading is old by the time that it arrives, so a time can only come out too early, never too late."""

    def __init__(self) -> None:
        self._offsets_s: deque[float] = deque(maxlen=READINGS)

    def note(self, server_s: float, arrived_s: float) -> None:
        self._offsets_s.append(server_s - arrived_s)

    def convert(self, agent_s: float) -> float | None:
        """None until the server has told its time."""
        return agent_s + max(self._offsets_s) if self._offsets_s else None
