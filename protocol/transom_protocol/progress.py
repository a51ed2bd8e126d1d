"""How long work tells its caller how far it has come."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, items: Sequence[T], doing: str, /) -> Iterable[T]:
        """Yield the items."""


def unreported(items: Sequence[T], doing: str) -> Iterable[T]:
    return items
