"""A stream of frames, as the agent sees it."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Self

from transom_agent.frame import Frame

FRAME_PERIOD_S = 1 / 30
"""For frames that carry no time of their own."""


@dataclass(frozen=True)
class Trouble:
    """Why a sensor gives no frames, and what its owner can do about that."""

    cause: str
    advice: str

    def __str__(self) -> str:
        return f"{self.cause}; {self.advice}"


@dataclass(frozen=True)
class Source:
    """Frames, to be iterated once, inside a `with` that lets go of the sensor or the file.

    Files come as fast as they are asked for, and end. A live source never ends and gives its newest
    frame. While it has none it gives a `Trouble` about once a second and tries to recover, so the
    caller keeps running; the next `Frame` means that the trouble is over.
    """

    name: str
    readings: Generator[Frame | Trouble, None, None]

    def __iter__(self) -> Iterator[Frame | Trouble]:
        return self.readings

    def frames(self) -> Iterator[Frame]:
        """The frames alone. This waits out any trouble, which the sensor logs."""
        return (reading for reading in self.readings if isinstance(reading, Frame))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.readings.close()
