"""Orbbec's Femto and Gemini cameras on USB, through pyorbbecsdk2."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from transom_agent.frame import Frame
from transom_agent.sources.optics import Lens, infrared_levels, registered
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.sensors.sensor import Sensor, choose_serial
from transom_agent.sources.sensors.usb import diagnose_orbbec, usb_devices
from transom_agent.sources.units import scaled
from transom_protocol.arrays import ColourImage, DepthImage
from transom_protocol.camera import Intrinsics
from transom_protocol.errors import UsageError

SDK_SETTINGS = Path(__file__).with_suffix(".xml")
WAIT_MS = 1000
COLOUR_FORMATS = ("MJPG", "RGB")
COLOUR_COLUMNS = 1280
"""Colour is sampled at the depth's pixels, so more would only cost time."""


def check(_device: str) -> None:
    if not find_spec("pyorbbecsdk"):
        raise UsageError("an Orbbec needs its SDK (the `orbbec` extra): pip install --no-deps pyorbbecsdk2")


def frames(device: str, options: ReadOptions) -> Iterator[Frame]:
    import pyorbbecsdk as ob

    context = ob.Context(str(SDK_SETTINGS))  # Before any other call, which would load the SDK's defaults.
    found = context.query_devices()
    serials = map(found.get_device_serial_number_by_index, range(len(found)))
    camera = found.get_device_by_serial_number(choose_serial(device, serials))
    for stream in ("DEPTH", "COLOR", "IR"):  # A mirrored face is someone else's.
        mirror = getattr(ob.OBPropertyID, f"OB_PROP_{stream}_MIRROR_BOOL")
        if camera.is_property_supported(mirror, ob.OBPermissionType.PERMISSION_WRITE):
            camera.set_bool_property(mirror, False)

    pipeline, config = ob.Pipeline(camera), ob.Config()
    depths = pipeline.get_stream_profile_list(ob.OBSensorType.DEPTH_SENSOR)
    config.enable_stream(depths.get_default_video_stream_profile())
    # Every other model measures depth by projecting dots, which cover its infrared picture.
    is_time_of_flight = "femto" in camera.get_device_info().get_name().lower()
    for wanted, infrared in ((options.colour, False), (options.infrared and is_time_of_flight, True)):
        if wanted and (profile := _picture_profile(camera, depths[0], infrared=infrared)):
            config.enable_stream(profile)
    pipeline.start(config)
    try:
        while True:
            if (images := pipeline.wait_for_frames(WAIT_MS)) and images.get_depth_frame():
                yield _to_frame(images)
    finally:
        pipeline.stop()


SENSOR = Sensor("Orbbec", frames, check, lambda: diagnose_orbbec(usb_devices()))


def _picture_profile(camera: Any, depth: Any, *, infrared: bool) -> Any:
    """None if the model has no such camera."""
    sensors, depth = camera.get_sensor_list(), depth.as_video_stream_profile()
    kind = "IR_SENSOR" if infrared else "COLOR_SENSOR"
    formats, columns = (("Y16", "Y8"), depth.get_width()) if infrared else (COLOUR_FORMATS, COLOUR_COLUMNS)
    profiles = [
        listed[number].as_video_stream_profile()
        for sensor in (sensors[number] for number in range(len(sensors)))
        if sensor.get_type().name == kind and (listed := sensor.get_stream_profile_list())
        for number in range(len(listed))
    ]
    return min(
        (profile for profile in profiles if profile.get_format().name in formats),
        key=lambda profile: (
            abs(profile.get_fps() - depth.get_fps()),
            abs(profile.get_width() - columns),
            infrared and profile.get_height() != depth.get_height(),
            formats.index(profile.get_format().name),
        ),
        default=None,
    )


def _to_frame(images: Any) -> Frame:
    """A Femto's depth comes as its wide lens bent it, by several pixels at the edge."""
    depth = images.get_depth_frame()
    lens = _lens(depth)
    depth_mm = lens.undistorted(scaled(_pixels(depth), depth.get_depth_scale()))
    colour, infrared = images.get_color_frame(), images.get_ir_frame()
    picture = _registered(colour, depth, depth_mm) if colour else None
    frame = Frame(depth_mm, lens.intrinsics, colour=picture, colour_registered=picture is not None)
    if infrared and (levels := _pixels(infrared)).shape == depth_mm.shape:  # Seen through the depth's lens.
        return replace(frame, infrared=lens.undistorted(infrared_levels(levels)))
    return frame


def _registered(colour: Any, depth: Any, depth_mm: DepthImage) -> ColourImage | None:
    try:
        is_jpeg = colour.get_format().name == "MJPG"
        picture = Image.open(BytesIO(colour.get_data()), formats=["JPEG"]).convert("RGB") if is_jpeg else None
    except OSError:  # USB drops a packet now and then.
        return None
    mount = depth.get_stream_profile().get_extrinsic_to(colour.get_stream_profile())
    T_colour_depth = np.column_stack([np.reshape(mount.rot, (3, 3)), mount.transform])
    pixels = np.asarray(picture) if picture else _pixels(colour)
    return registered(pixels, _lens(colour), T_colour_depth, depth_mm, _lens(depth).intrinsics)


def _pixels(image: Any) -> Any:
    dtype = np.uint16 if image.get_format().name in ("Y16", "Z16") else np.uint8
    return np.frombuffer(image.get_data(), dtype).reshape(image.get_height(), image.get_width(), -1).squeeze()


def _lens(image: Any) -> Lens:
    profile = image.get_stream_profile().as_video_stream_profile()
    camera, bend = profile.get_intrinsic(), profile.get_distortion()
    terms = (bend.k1, bend.k2, bend.p1, bend.p2, bend.k3, bend.k4, bend.k5, bend.k6)
    known = bend.model.name in ("BROWN_CONRADY", "BROWN_CONRADY_K6")
    return Lens(Intrinsics(camera.fx, camera.fy, camera.cx, camera.cy), terms if known else ())
