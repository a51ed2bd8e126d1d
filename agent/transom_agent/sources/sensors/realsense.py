"""RealSense cameras, through pyrealsense2."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom_agent.frame import Frame
from transom_agent.sources.limits import check_size, checked_intrinsics
from transom_agent.sources.optics import RGB_CHANNELS, Lens, registered
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.sensors.sensor import Sensor, choose_serial
from transom_agent.sources.sensors.usb import diagnose_realsense, usb_devices
from transom_agent.sources.units import scaled
from transom_protocol.arrays import ColourImage, DepthImage
from transom_protocol.camera import Intrinsics
from transom_protocol.errors import UsageError

NOT_INSTALLED = "a RealSense needs its driver (the `realsense` extra): pip install pyrealsense2"
WAIT_MS = 15_000


def check(_device: str) -> None:
    if not find_spec("pyrealsense2"):
        raise UsageError(NOT_INSTALLED)


def new_context() -> Any:
    import pyrealsense2 as rs

    return rs.context({"dds": False})  # Cameras on the network are not looked for.


def frames(device: str, options: ReadOptions, context: Any = None) -> Iterator[Frame]:
    import pyrealsense2 as rs

    context = context or new_context()
    serials = (found.get_info(rs.camera_info.serial_number) for found in context.query_devices())
    pipeline, config = rs.pipeline(context), rs.config()
    config.enable_device(choose_serial(device, serials))
    config.enable_stream(rs.stream.depth)
    if options.colour:
        config.enable_stream(rs.stream.color)
        if not config.can_resolve(pipeline):  # Some models have no colour camera.
            config.disable_stream(rs.stream.color)
    pipeline.start(config)
    try:
        while True:
            images = pipeline.wait_for_frames(WAIT_MS)
            depth, picture = images.get_depth_frame(), images.get_color_frame()
            view = (picture, depth.profile.get_extrinsics_to(picture.profile)) if picture else None
            yield to_frame(depth, view)
    finally:
        pipeline.stop()


SENSOR = Sensor("RealSense", frames, check, lambda: diagnose_realsense(usb_devices()))


def to_frame(depth: Any, view: tuple[Any, Any] | None, time_s: float = 0, name: str = "") -> Frame:
    """Depth stays as measured. The view, a picture and the extrinsics to its camera, is mapped onto it."""
    depth_mm = scaled(_pixels(depth), depth.get_units() * 1000)
    colour = _registered(*view, depth_mm, _intrinsics(depth)) if view else None
    return Frame(depth_mm, _intrinsics(depth), time_s, colour, colour is not None, name)


def _intrinsics(image: Any) -> Intrinsics:
    lens = image.profile.as_video_stream_profile().get_intrinsics()
    return checked_intrinsics(Intrinsics(lens.fx, lens.fy, lens.ppx, lens.ppy))


def _pixels(image: Any) -> NDArray[Any]:
    check_size(columns := image.get_width(), rows := image.get_height())
    if max(columns * image.get_bytes_per_pixel(), image.get_stride_in_bytes()) * rows > image.get_data_size():
        raise ValueError(f"an image of {columns} × {rows} pixels has only {image.get_data_size()} bytes")
    return np.asarray(image.get_data())


def _registered(picture: Any, mount: Any, depth_mm: DepthImage, camera: Intrinsics) -> ColourImage | None:
    channels = RGB_CHANNELS.get(picture.profile.format().name)
    if channels is None:
        return None
    rotation = np.reshape(mount.rotation, (3, 3)).T  # Stored by columns.
    T_colour_depth = np.column_stack([rotation, np.multiply(mount.translation, 1000)])
    pixels, lens = _pixels(picture.as_video_frame()), Lens(_intrinsics(picture))
    return registered(pixels, lens, T_colour_depth, depth_mm, camera).take(channels, axis=2)
