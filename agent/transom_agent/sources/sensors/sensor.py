"""The interface of a live camera, built in or a user's own, and how SOURCE names one."""

import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name

from transom_agent.frame import Frame, Trouble
from transom_agent.sources.options import ReadOptions
from transom_protocol.errors import UsageError

ENTRY_POINTS = "transom.sensors"
BUILT_IN = {name: f"{__package__}.{name}:SENSOR" for name in ("kinect", "orbbec", "realsense")}
OWN_SENSOR = re.compile(r"((?!\d)\w+(?:\.(?!\d)\w+)*:(?!\d)\w+)(?::(.*))?")


@dataclass(frozen=True)
class Sensor:
    """A kind of camera. docs/sensors.md shows how to write one."""

    model: str
    """As messages call it: "the Kinect hung"."""
    frames: Callable[[str, ReadOptions], Iterable[Frame]]
    """Opens the device that SOURCE names after its colon, and yields each frame as it comes.

    It runs in a child process, which is started afresh whenever this ends, raises, hangs or crashes.
    The message of a ConnectionError continues "the MODEL ...".
    """
    check: Callable[[str], None] = lambda _device: None
    """Raises UsageError for what no retry can mend, such as a missing package."""
    diagnose: Callable[[], Trouble | None] = lambda: None
    """The likely cause of a failure, asked once the driver has let go of the device."""


def is_sensor(source: str) -> bool:
    return _parse(source) is not None


def load_sensor(source: str) -> tuple[Sensor, str]:
    """The sensor and the device of `NAME[:DEVICE]` or `MODULE:NAME[:DEVICE]`."""
    if not (parsed := _parse(source)):
        raise UsageError(f"{source}: not a sensor; those installed are {', '.join(sensor_names())}")
    reference, device = parsed
    if reference not in sensor_names().values() and "" not in sys.path:
        sys.path.append("")  # A user's module may lie in the current folder, but may shadow nothing.
    try:
        sensor = resolve_name(reference)
    except Exception as error:  # Importing runs the user's code.
        raise UsageError(f"{source}: no such file, and no sensor can be loaded from it: {error!r}") from error
    if not isinstance(sensor, Sensor):
        raise UsageError(f"{source}: is a {type(sensor).__name__}, where a transom_agent.Sensor is needed")
    sensor.check(device)
    return sensor, device


@cache
def sensor_names() -> dict[str, str]:
    """Each installed sensor's `MODULE:NAME`."""
    return {entry.name: entry.value for entry in entry_points(group=ENTRY_POINTS)} | BUILT_IN


def _parse(source: str) -> tuple[str, str] | None:
    name, _, device = source.partition(":")
    if name in sensor_names():
        return sensor_names()[name], device
    own = OWN_SENSOR.fullmatch(source)
    return (own[1], own[2] or "") if own and not Path(source).exists() else None


def choose_serial(device: str, serials: Iterable[str]) -> str:
    """For cameras that are chosen by serial number, or by their place in the order of those."""
    serials = sorted(serials)
    by_place = {str(number): serial for number, serial in enumerate(serials)}
    if (serial := device if device in serials else by_place.get(device or "0")) is None:
        raise ConnectionError(f"{device} is not among {', '.join(serials)}" if serials else "was not found")
    return serial
