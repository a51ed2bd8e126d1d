"""From what a user types as SOURCE to a stream of frames."""

from pathlib import Path

from transom_agent.sources.options import DEFAULT_OPTIONS, ReadOptions
from transom_agent.sources.paths import read_frames
from transom_agent.sources.sensors.kinect import kinect
from transom_agent.sources.sensors.realsense import realsense
from transom_agent.sources.sensors.recovery import keep_capturing
from transom_agent.sources.source import Source
from transom_protocol.errors import InputError

SENSORS = {"kinect": kinect, "realsense": realsense}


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
