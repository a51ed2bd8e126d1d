"""News for whoever subscribes."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Generic, TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")


class Feed(Generic[T]):
    """Subscribers run on the server's own threads, so they must hand any slow work to another."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._subscribers: dict[Callable[[T], object], Callable[[], bool]] = {}

    @property
    def is_wanted(self) -> bool:
        """If not, news that is costly to gather may be left out."""
        return any(wants() for wants in self._subscribers.copy().values())

    @contextmanager
    def subscription(
        self, subscriber: Callable[[T], object], wants: Callable[[], bool] = lambda: True
    ) -> Iterator[None]:
        with self._lock:
            self._subscribers[own := partial(subscriber)] = wants
        try:
            yield
        finally:
            with self._lock:
                del self._subscribers[own]

    def publish(self, news: T) -> None:
        with self._lock:
            subscribers = list(self._subscribers)
        for subscriber in subscribers:
            try:
                subscriber(news)
            except Exception:
                log.exception("a subscriber failed")
