"""The recordings of the RealSense Viewer and SDK: `.db3`, and `.bag` from older releases."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from transom_agent.frame import Frame
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.sensors.realsense import NOT_INSTALLED, new_context, to_frame

HALF_A_FRAME_MS = 17
SAME_MOMENT_MS = 100
POLL_MS = 50
FIRST_FRAME_MS = 10_000
MOST_FRAMES_IN_FLIGHT = 16


def read(path: Path, options: ReadOptions) -> Iterator[Frame]:
    if not find_spec("pyrealsense2"):
        raise ValueError(NOT_INSTALLED)
    try:
        yield from _frames(path, options.colour)
    except RuntimeError as error:
        raise ValueError(f"not a RealSense recording, or a damaged one: {error}") from error


def _frames(path: Path, colour: bool) -> Iterator[Frame]:
    """Each stream is played apart, since the SDK's pipeline drops frames at random while it starts."""
    with ExitStack() as playing:
        depths = playing.enter_context(closing(_Playback(path, "depth")))
        depth, picture, number, time_s = depths.next_image(), None, 0, 0.0
        if depth is None:
            raise ValueError("the recording holds no depth frames")
        start_ms = depth.get_timestamp()
        if colour and (to_colour := depths.extrinsics_to("color")):
            pictures = playing.enter_context(closing(_Playback(path, "color")))
            picture = pictures.next_image()
        while depth:
            taken_ms = depth.get_timestamp()
            while picture and picture.get_timestamp() < taken_ms - HALF_A_FRAME_MS:
                picture = pictures.next_image()
            view = (
                (picture, to_colour)
                if picture and picture.get_timestamp() < taken_ms + SAME_MOMENT_MS
                else None
            )
            time_s = max(time_s, (taken_ms - start_ms) / 1000)
            yield to_frame(depth.as_depth_frame(), view, time_s, f"{path}#{number}")
            depth, number = depths.next_image(), number + 1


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

    def close(self) -> None:
        # Stopping hangs while a frame waits for room in the queue. Those read in real time do not wait.
        self._device.set_real_time(True)
        for _ in range(MOST_FRAMES_IN_FLIGHT):
            if self.next_image() is None:
                break
        self._sensor.stop()
        self._sensor.close()
