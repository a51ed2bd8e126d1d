"""Time to delete by. The host's clock can jump by years, and a deletion cannot be undone.

Running time is how long servers have run on this gallery, by their monotonic clocks. Servers that run side by
side count once, and it stands still while none runs.
"""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, delete, func, insert, select

from transom_server.storage.database import Database
from transom_server.storage.schema import clock_readings, now, visits

SETTLING = timedelta(days=7)
"""The running time for which the host's clock must keep to a jump ahead before that counts."""
LONGEST_STEP_S = 120
"""Two rounds of housekeeping. A longer gap, as when a virtual machine was paused, counts as this much."""


@dataclass(frozen=True)
class ClockReading:
    running_s: float
    settled: datetime
    """The time by the slowest that the host's clock has been within `SETTLING`. Never later than now."""


class Clock:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._last: tuple[float, float] | None = None
        """The running time, and the monotonic clock then."""

    def tick(self) -> ClockReading:
        """Add the time since this process's last tick, unless another server has added it."""
        with self._database.writing() as connection:
            stored_s: float | None = connection.scalar(select(func.max(clock_readings.c.running_s)))
            if stored_s is None:  # With no earlier reading, the newest visit is all that tells of a jump.
                _note(connection, 0, connection.scalar(select(func.max(visits.c.decided_at))) or now())
            running_s, monotonic_s = stored_s or 0.0, time.monotonic()
            if self._last:
                running_s = max(running_s, self._last[0] + min(monotonic_s - self._last[1], LONGEST_STEP_S))
            _note(connection, running_s, now())
            outdated = clock_readings.c.running_s < running_s - SETTLING.total_seconds()
            connection.execute(delete(clock_readings).where(outdated))
            offset_s = connection.execute(select(func.min(clock_readings.c.offset_s))).scalar_one()
        self._last = running_s, monotonic_s
        return ClockReading(running_s, datetime.fromtimestamp(running_s + offset_s, UTC))


def _note(connection: Connection, running_s: float, at: datetime) -> None:
    connection.execute(
        insert(clock_readings), {"running_s": running_s, "offset_s": at.timestamp() - running_s}
    )
