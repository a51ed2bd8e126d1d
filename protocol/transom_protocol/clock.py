"""The clock on which ages are measured."""

import time

# Linux's monotonic clock stands still while the machine sleeps. On macOS this one does not.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def steady_s() -> float:
    """No one can set it, and it runs on through a freeze or a suspend. It means nothing on another host."""
    return time.clock_gettime(_CLOCK)
