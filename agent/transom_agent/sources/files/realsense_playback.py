"""Plays a RealSense recording through the SDK. `realsense_bag` runs this module as a script."""

import os
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from transom_agent.frame import Frame
from transom_agent.sources.sensors.realsense import new_context, to_frame

HALF_A_FRAME_MS = 17
SAME_MOMENT_MS = 100
POLL_MS = 50
FIRST_FRAME_MS = 10_000


class _Playback:
    """One stream of a recording, as fast as it is asked for."""

    def __init__(self, path: Path, stream: str) -> None:
        import pyrealsense2 as rs

        self._device = new_context().load_device(str(path))
        self._device.set_real_time(False)
        self._streams = {
            profile.stream_type().name: (sensor, profile)
            for sensor in self._device.sensors
            for profile in sensor.profiles
        }
        if stream not in self._streams:
            raise ValueError(f"the recording has no {stream} stream")
        self._sensor, self._profile = self._streams[stream]
        self._queue, self._begun = rs.frame_queue(2), False
        self._sensor.open(self._profile)
        self._sensor.start(queue=self._queue)  # Unnamed, it is taken for a Python callback and deadlocks.

    def extrinsics_to(self, stream: str) -> Any:
        return self._profile.get_extrinsics_to(self._streams[stream][1]) if stream in self._streams else None

    def next_image(self) -> Any:
        """None at the end. Playback also says "stopped" until it has begun, hence the first long wait."""
        while True:
            ended = not self._begun or self._device.current_status().name == "stopped"
            arrived, image = self._queue.try_wait_for_frame(POLL_MS if self._begun else FIRST_FRAME_MS)
            self._begun = True
            if arrived or ended:
                return image if arrived else None


def _frames(path: Path, colour: bool, playing: list[_Playback]) -> Iterator[Frame]:
    """Each stream is played apart, since the SDK's pipeline drops frames at random while it starts."""
    playing.append(depths := _Playback(path, "depth"))
    depth, picture, number, time_s = depths.next_image(), None, 0, 0.0
    if depth is None:
        raise ValueError("the recording holds no depth frames")
    start_ms = depth.get_timestamp()
    if colour and (to_colour := depths.extrinsics_to("color")):
        playing.append(pictures := _Playback(path, "color"))
        picture = pictures.next_image()
    while depth:
        taken_ms = depth.get_timestamp()
        while picture and picture.get_timestamp() < taken_ms - HALF_A_FRAME_MS:
            picture = pictures.next_image()
        is_near = picture and picture.get_timestamp() < taken_ms + SAME_MOMENT_MS
        time_s = max(time_s, (taken_ms - start_ms) / 1000)
        yield to_frame(
            depth.as_depth_frame(), (picture, to_colour) if is_near else None, time_s, f"{path}#{number}"
        )
        depth, number = depths.next_image(), number + 1


def _serve(parent: Connection) -> NoReturn:
    """Sends each frame, and then None or the cause of a failure."""
    playing: list[_Playback] = []  # Held to the end, since the SDK can hang while it frees them.
    try:
        path, colour = parent.recv()
        for frame in _frames(path, colour, playing):
            parent.send(frame)
        parent.send(None)
    except (RuntimeError, ValueError) as error:
        parent.send(str(error))
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve(Connection(sys.stdin.fileno()))
