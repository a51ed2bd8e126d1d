"""Work for every core. Threads will do, since kernels and networks release Python's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import TypeVar

from threadpoolctl import threadpool_limits

from transom_protocol.progress import Progress, unreported

T = TypeVar("T")
R = TypeVar("R")

AHEAD = 2
"""Items in hand for each core."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(
    work: Callable[[T], R], items: Sequence[T], doing: str = "", progress: Progress = unreported
) -> Iterator[tuple[T, Callable[[], R]]]:
    """Each item in order, with a function that waits for its result or raises its error.

    The next few are worked on meanwhile. An only item stays on the caller's thread, where Ctrl-C stops it.
    """
    if len(items) == 1:
        yield items[0], partial(work, items[0])
        return
    with threadpool_limits(1), ThreadPoolExecutor(usable_cores()) as pool:
        begun = (pool.submit(work, item) for item in items)
        ahead = deque(islice(begun, AHEAD * usable_cores()))
        try:
            for item in progress(items, doing):
                yield item, ahead.popleft().result
                ahead.extend(islice(begun, 1))
        finally:
            pool.shutdown(cancel_futures=True)


def on_every_core(
    work: Callable[[T], R], items: Sequence[T], doing: str = "", progress: Progress = unreported
) -> Iterator[R]:
    """The results, in order."""
    return (result() for _, result in in_parallel(work, items, doing, progress))
