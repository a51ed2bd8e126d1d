"""The recordings of the RealSense Viewer and SDK: `.db3`, and `.bag` from older releases.

A damaged one can crash the SDK, so it is played in a child process.
"""

import logging
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from transom_agent.frame import Frame
from transom_agent.sources.files.ros_bag import open_bag
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.sensors.realsense import NOT_INSTALLED

log = logging.getLogger(__name__)

PLAYER = f"{__package__}.realsense_playback"
PATIENCE_S = 60
DEPTH_TOPIC = re.compile(r"/Depth_\d+/image/data")


def read(path: Path, options: ReadOptions) -> Iterator[Frame]:
    if not find_spec("pyrealsense2"):
        raise ValueError(NOT_INSTALLED)
    (ours, theirs), played = Pipe(), 0
    with theirs:
        command, silent = [sys.executable, "-P", "-m", PLAYER], subprocess.DEVNULL
        player = subprocess.Popen(
            command, stdin=theirs.fileno(), stdout=silent, stderr=silent, process_group=0
        )
    with ours, player:
        try:
            ours.send((path, options.colour))
            while isinstance(reply := _reply(ours), Frame):
                yield reply
                played += 1
        finally:
            player.kill()
    if reply is not None:
        raise ValueError(f"not a RealSense recording, or a damaged one: {reply}")
    if played < (held := _depth_count(path)):
        log.warning("%s is damaged; played %d of its %d frames", path, played, held)


def _reply(player: Connection) -> object:
    try:
        return player.recv() if player.poll(PATIENCE_S) else "the SDK hangs on it"
    except (EOFError, OSError):
        return "the SDK crashes on it"


def _depth_count(path: Path) -> int:
    """The SDK takes a damaged frame for the end. 0 for a file that only it can open."""
    with suppress(ValueError), open_bag(path) as bag:
        return max((bag.count(topic) for topic in bag.types if DEPTH_TOPIC.search(topic)), default=0)
    return 0
