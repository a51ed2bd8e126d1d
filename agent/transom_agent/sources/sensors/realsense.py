"""RealSense cameras, through pyrealsense2."""

import time
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from transom_agent.frame import Frame
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.sensors.capture import Publish
from transom_agent.sources.sensors.recovery import Sensor
from transom_agent.sources.sensors.usb import diagnose_realsense, usb_devices
from transom_agent.sources.units import SATURATED
from transom_protocol.arrays import ColourImage, DepthImage
from transom_protocol.camera import Intrinsics
from transom_protocol.errors import UsageError

NOT_INSTALLED = "a RealSense needs its driver (the `realsense` extra): pip install pyrealsense2"
WAIT_MS = 15_000
RGB_CHANNELS = {"rgb8": [0, 1, 2], "rgba8": [0, 1, 2], "bgr8": [2, 1, 0], "bgra8": [2, 1, 0]}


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
    config.enable_stream(rs.stream.depth)
    if options.colour:
        config.enable_stream(rs.stream.color)
        if not config.can_resolve(pipeline):  # Some models have no colour camera.
            config.disable_stream(rs.stream.color)
    pipeline.start(config)
    try:
        while True:
            frames = pipeline.wait_for_frames(WAIT_MS)
            depth, picture = frames.get_depth_frame(), frames.get_color_frame()
            view = (picture, depth.profile.get_extrinsics_to(picture.profile)) if picture else None
            publish(to_frame(depth, view, time.monotonic(), "realsense"))
    finally:
        pipeline.stop()


def to_frame(depth: Any, view: tuple[Any, Any] | None, time_s: float, name: str) -> Frame:
    """Depth stays as measured. The view, a picture and the extrinsics to its camera, is mapped onto it."""
    values = np.asarray(depth.get_data())
    scaled = np.rint(values * np.float32(depth.get_units() * 1000))
    depth_mm = np.where((scaled < SATURATED) & (values < SATURATED), scaled, 0).astype(np.uint16)
    colour = _registered(*view, depth_mm, _intrinsics(depth)) if view else None
    return Frame(depth_mm, _intrinsics(depth), time_s, colour, colour is not None, name)


def _stream_usb(device: str, options: ReadOptions, publish: Publish) -> None:
    stream(new_context(), device, options, publish)


def _intrinsics(image: Any) -> Intrinsics:
    lens = image.profile.as_video_stream_profile().get_intrinsics()
    return Intrinsics(lens.fx, lens.fy, lens.ppx, lens.ppy)


def _registered(picture: Any, to_colour: Any, depth_mm: DepthImage, camera: Intrinsics) -> ColourImage | None:
    """The colour at each reading; black where there is none, or the colour camera does not see it."""
    channels = RGB_CHANNELS.get(picture.profile.format().name)
    if channels is None:
        return None
    pixels = np.asarray(picture.get_data())
    rotation = np.array(to_colour.rotation, np.float32).reshape(3, 3)  # Stored by columns, so transposed.
    x, y, z = np.moveaxis(camera.unproject(depth_mm) @ rotation, 2, 0)
    right_mm, down_mm, ahead_mm = (1000 * metres for metres in to_colour.translation)
    lens, z = _intrinsics(picture), np.maximum(z + ahead_mm, 1)
    u = np.rint((x + right_mm) / z * lens.fx + lens.cx).astype(np.int32)
    v = np.rint((y + down_mm) / z * lens.fy + lens.cy).astype(np.int32)
    rows, columns, _ = pixels.shape
    seen = (depth_mm > 0) & (u >= 0) & (u < columns) & (v >= 0) & (v < rows)
    sampled = pixels.reshape(rows * columns, -1).take(v * columns + u, axis=0, mode="clip")
    colour: ColourImage = sampled.take(channels, axis=2) * seen[..., None]
    return colour
