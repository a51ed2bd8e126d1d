"""From what a user types as SOURCE to a stream of frames."""

from transom_agent.sources.options import DEFAULT_OPTIONS, ReadOptions
from transom_agent.sources.paths import read_frames
from transom_agent.sources.source import Source


def open_source(name: str, options: ReadOptions = DEFAULT_OPTIONS) -> Source:
    """Open `kinect`, `realsense`, either with `:NUMBER` or `:SERIAL` to choose a device, or a path."""
    return Source(name, live=False, readings=read_frames(name, options))
