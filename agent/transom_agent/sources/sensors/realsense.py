"""RealSense cameras and their own recordings, through pyrealsense2."""

import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from transom_agent.frame import Frame
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.sensors.capture import Publish
from transom_agent.sources.sensors.recovery import Sensor
from transom_agent.sources.sensors.usb import diagnose_realsense, usb_devices
from transom_protocol.camera import Intrinsics
from transom_protocol.errors import UsageError

NOT_INSTALLED = "a RealSense needs the `realsense` extra: pip install 'transom[realsense]'"
LIVE_WAIT_MS = 15_000
PLAYBACK_WAIT_MS = 200
PLAYBACK_STALL_S = 30


def realsense(device: str, options: ReadOptions) -> Sensor:
    if not find_spec("pyrealsense2"):
        raise UsageError(NOT_INSTALLED)
    return Sensor(
        "RealSense", partial(_stream_usb, device, options), lambda: diagnose_realsense(usb_devices())
    )


def new_context() -> Any:
    import pyrealsense2 as rs

    return rs.context({"dds": False})  # Cameras on the network are not looked for.


def stream(context: Any, device: str, options: ReadOptions, publish: Publish) -> None:
    """Publish the frames of the camera with this serial number or this place in the list."""
    import pyrealsense2 as rs

    serials = sorted(found.get_info(rs.camera_info.serial_number) for found in context.query_devices())
    choices = {str(number): serial for number, serial in enumerate(serials)} | dict(
        zip(serials, serials, strict=True)
    )
    if (serial := choices.get(device or "0")) is None:
        raise ConnectionError(f"{device} is not among {', '.join(serials)}" if serials else "was not found")
    pipeline, config = rs.pipeline(context), rs.config()
    config.enable_device(serial)
    _enable_streams(pipeline, config, options)
    pipeline.start(config)
    try:
        align = rs.align(rs.stream.depth)
        while True:
            frames = pipeline.wait_for_frames(LIVE_WAIT_MS)
            publish(_frame(frames, align, time.monotonic(), "realsense"))
    finally:
        pipeline.stop()


def play(path: Path, options: ReadOptions) -> Iterator[Frame]:
    """Every depth frame of a recording by the RealSense Viewer or SDK."""
    if not find_spec("pyrealsense2"):
        raise ValueError(NOT_INSTALLED)
    import pyrealsense2 as rs

    align, start_ms, time_s = rs.align(rs.stream.depth), None, 0.0
    try:
        for number, frames in enumerate(_recorded(path, options)):
            taken_ms = frames.get_depth_frame().get_timestamp()
            start_ms = taken_ms if start_ms is None else start_ms
            time_s = max(time_s, (taken_ms - start_ms) / 1000)
            yield _frame(frames, align, time_s, f"{path}#{number}")
    except RuntimeError as error:
        raise ValueError(f"not a RealSense recording with depth, or a damaged one: {error}") from error
    if start_ms is None:
        raise ValueError("the recording holds no depth frames")


def _stream_usb(device: str, options: ReadOptions, publish: Publish) -> None:
    stream(new_context(), device, options, publish)


def _recorded(path: Path, options: ReadOptions) -> Iterator[Any]:
    import pyrealsense2 as rs

    pipeline, config = rs.pipeline(new_context()), rs.config()
    config.enable_device_from_file(str(path), repeat_playback=False)
    _enable_streams(pipeline, config, options)
    playback = config.resolve(pipeline).get_device().as_playback()
    playback.set_real_time(False)
    pipeline.start(config)
    try:
        last_number, last_s = None, time.monotonic()
        while time.monotonic() - last_s < PLAYBACK_STALL_S:
            arrived, frames = pipeline.try_wait_for_frames(PLAYBACK_WAIT_MS)
            if not arrived and playback.current_status() == rs.playback_status.stopped:
                return
            # A new picture comes with the depth frame before it.
            if arrived and (number := frames.get_depth_frame().get_frame_number()) != last_number:
                yield frames
                last_number, last_s = number, time.monotonic()
        raise RuntimeError("playback stalled")
    finally:
        pipeline.stop()


def _enable_streams(pipeline: Any, config: Any, options: ReadOptions) -> None:
    import pyrealsense2 as rs

    config.enable_stream(rs.stream.depth)
    if options.colour:
        config.enable_stream(rs.stream.color)
        if not config.can_resolve(pipeline):  # Some models and recordings have no colour.
            config.disable_stream(rs.stream.color)


def _frame(frames: Any, align: Any, time_s: float, name: str) -> Frame:
    """Depth stays as measured, and colour is mapped onto it."""
    import pyrealsense2 as rs

    depth = frames.get_depth_frame()
    lens = depth.profile.as_video_stream_profile().get_intrinsics()
    values = np.asarray(depth.get_data())
    scaled = np.rint(values * np.float32(depth.get_units() * 1000))
    depth_mm = np.where((scaled < 65_535) & (values < 65_535), scaled, 0).astype(np.uint16)
    colour = None
    if picture := frames.get_color_frame():
        channels = {
            rs.format.rgb8: [0, 1, 2],
            rs.format.rgba8: [0, 1, 2],
            rs.format.bgr8: [2, 1, 0],
            rs.format.bgra8: [2, 1, 0],
        }
        if order := channels.get(picture.profile.format()):
            colour = np.asarray(align.process(frames).get_color_frame().get_data()).take(order, axis=2)
    intrinsics = Intrinsics(lens.fx, lens.fy, lens.ppx, lens.ppy)
    return Frame(depth_mm, intrinsics, time_s, colour, colour is not None, name)
