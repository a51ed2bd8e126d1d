"""From what a user types as SOURCE to a stream of frames."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from transom_agent.frame import Frame, Trouble
from transom_agent.sources.options import DEFAULT_OPTIONS, ReadOptions
from transom_agent.sources.paths import read_frames
from transom_agent.sources.sensors.recovery import keep_capturing
from transom_agent.sources.sensors.sensor import is_sensor, load_sensor, sensor_names
from transom_protocol.errors import InputError

__all__ = ["Source", "is_sensor", "open_source"]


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


def open_source(name: str, options: ReadOptions = DEFAULT_OPTIONS) -> Source:
    """Open a path, or a sensor such as `orbbec`, `kinect:1` or `my_module:camera`."""
    if is_sensor(name):
        load_sensor(name)  # What no retry can mend is refused now, and not at the first frame.
        return Source(name, keep_capturing(name, options))
    if not Path(name).exists():
        raise InputError(f"{name}: no such file or folder, nor a sensor ({', '.join(sensor_names())})")
    return Source(name, read_frames(name, options))
