"""News for whoever subscribes."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")


class Feed(Generic[T]):
    """Subscribers run on the server's own threads, so they must hand any slow work to another."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._subscribers: list[Callable[[T], object]] = []

    @contextmanager
    def subscription(self, subscriber: Callable[[T], object]) -> Iterator[None]:
        with self._lock:
            self._subscribers.append(subscriber)
        try:
            yield
        finally:
            with self._lock:
                self._subscribers.remove(subscriber)

    def publish(self, news: T) -> None:
        with self._lock:
            subscribers = list(self._subscribers)
        for subscriber in subscribers:
            try:
                subscriber(news)
            except Exception:
                log.exception("a subscriber failed")
