"""From what a user types as SOURCE to a stream of frames."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from transom_agent.frame import Frame, Trouble
from transom_agent.sources.options import DEFAULT_OPTIONS, ReadOptions
from transom_agent.sources.paths import read_frames
from transom_agent.sources.sensors.kinect import kinect
from transom_agent.sources.sensors.realsense import realsense
from transom_agent.sources.sensors.recovery import keep_capturing
from transom_protocol.errors import InputError

SENSORS = {"kinect": kinect, "realsense": realsense}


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


def is_sensor(name: str) -> bool:
    return name.partition(":")[0] in SENSORS


def open_source(name: str, options: ReadOptions = DEFAULT_OPTIONS) -> Source:
    """Open a path, `kinect`, `kinect:NUMBER`, `realsense`, `realsense:NUMBER` or `realsense:SERIAL`."""
    model, _, device = name.partition(":")
    if model in SENSORS:
        return Source(name, keep_capturing(SENSORS[model](device, options)))
    if not Path(name).exists():
        raise InputError(f"{name}: no such file or folder, nor a sensor ({' or '.join(SENSORS)})")
    return Source(name, read_frames(name, options))
