"""How long work tells its caller how far it has come."""

import time
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")

LINE_EVERY_S = 5


class Progress(Protocol):
    def __call__(self, items: Sequence[T], doing: str, /) -> Iterable[T]:
        """Yield the items."""


def unreported(items: Sequence[T], doing: str) -> Iterable[T]:
    return items


class Pace:
    """For work that logs a line now and then."""

    def __init__(self) -> None:
        self._due_s = time.monotonic() + LINE_EVERY_S

    def is_due(self) -> bool:
        """True once in each period."""
        if is_due := time.monotonic() > self._due_s:
            self._due_s = time.monotonic() + LINE_EVERY_S
        return is_due
