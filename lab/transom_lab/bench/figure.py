"""One row of the benchmark, and the stopwatch behind it."""

import time
from collections.abc import Callable
from dataclasses import dataclass

REPEATS = 3


@dataclass(frozen=True)
class BenchFigure:
    what: str
    value: float
    unit: str
    peer: str | None = None
    peer_value: float | None = None

    @property
    def ratio(self) -> float | None:
        """How many times the peer's value ours is below."""
        return None if self.peer_value is None or not self.value else self.peer_value / self.value


def cpu_ms(work: Callable[[], object]) -> float:
    """The best of a few runs, after one that compiles and fills the caches."""
    work()
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * min(times)
