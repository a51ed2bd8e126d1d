"""The Kinect v1, through libfreenect's Python binding."""

import ctypes
import os
import time
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from transom_agent.frame import Frame
from transom_agent.sources.options import KinectDepth, ReadOptions
from transom_agent.sources.sensors.sensor import Sensor
from transom_agent.sources.sensors.usb import diagnose_kinect, usb_devices
from transom_agent.sources.units import FOCAL_PX, REGISTERED_FOCAL_PX, raw_to_mm
from transom_protocol.arrays import ColourImage, DepthImage
from transom_protocol.camera import Intrinsics
from transom_protocol.errors import UsageError

CENTRE_PX = (319.5, 239.5)
FRESH_PICTURE_S = 0.1


def check(device: str) -> None:
    if device and not (device.isdecimal() and len(device) < 3):
        raise UsageError(f"kinect:{device}: a Kinect is chosen by its number, as in kinect:0 or kinect:1")
    if not find_spec("freenect"):
        raise UsageError(
            "a Kinect needs libfreenect-dev and its binding (the `kinect` extra): pip install freenect"
        )


def frames(chosen: str, options: ReadOptions) -> Iterator[Frame]:
    import freenect

    # A fakenect dump holds raw depth, and older fakenects abort when asked for any other.
    usual = KinectDepth.RAW if "FAKENECT_PATH" in os.environ else KinectDepth.MILLIMETRES
    number, mode = int(chosen or 0), options.kinect_depth or usual
    context = camera_context()
    if context is None or number >= freenect.num_devices(context):
        raise ConnectionError(f"numbered {number} was not found" if number else "was not found")
    device = freenect.open_device(context, number)
    if device is None:
        raise ConnectionError("could not be opened")

    assembler = FrameAssembler(mode, options)
    depth_format = {
        KinectDepth.MILLIMETRES: freenect.DEPTH_MM,
        KinectDepth.REGISTERED: freenect.DEPTH_REGISTERED,
        KinectDepth.RAW: freenect.DEPTH_11BIT,
    }[mode]
    freenect.set_depth_callback(device, assembler.on_depth)
    statuses = [
        freenect.set_depth_mode(device, freenect.RESOLUTION_MEDIUM, depth_format),
        freenect.start_depth(device),
    ]
    if min(statuses) < 0:
        raise ConnectionError("refused to start its depth stream")
    if options.colour:
        freenect.set_video_callback(device, assembler.on_picture)
        freenect.set_video_mode(device, freenect.RESOLUTION_MEDIUM, freenect.VIDEO_RGB)
        freenect.start_video(device)
    while freenect.process_events(context) >= 0:
        while assembler.frames:
            yield assembler.frames.pop(0)


SENSOR = Sensor("Kinect", frames, check, lambda: diagnose_kinect(usb_devices()))


def camera_context() -> Any:
    """A context that opens cameras only, or None if USB is not available.

    The binding also asks for the motor. Every model but the 1414 drives that through its microphones,
    which lack their firmware, and then libfreenect can fail to open the Kinect at all.
    """
    import freenect

    if context := freenect.init():
        # The binding does not wrap this call. Among global symbols, a preloaded fakenect's comes first.
        ctypes.CDLL(freenect.__file__, ctypes.RTLD_GLOBAL)
        ctypes.CDLL(None).freenect_select_subdevices(pointer(context), freenect.DEVICE_CAMERA)
    return context


def pointer(context: object) -> ctypes.c_void_p:
    """The binding gives it away only as `<Ctx Pointer 0x...>`."""
    return ctypes.c_void_p(int(repr(context).split()[-1].rstrip(">"), 16))


class FrameAssembler:
    """libfreenect's callbacks. It reuses its buffers and its ticks wrap, hence the copies and the clock."""

    def __init__(self, mode: KinectDepth, options: ReadOptions) -> None:
        self.frames: list[Frame] = []
        self._mode = mode
        focal_px = REGISTERED_FOCAL_PX if mode is KinectDepth.REGISTERED else FOCAL_PX
        lens = (*(options.intrinsics or (focal_px, focal_px)), *CENTRE_PX)
        self._intrinsics = Intrinsics(*lens[:4])
        self._picture: ColourImage | None = None
        self._picture_s = 0.0

    def on_picture(self, _device: object, picture: ColourImage, _ticks: int) -> None:
        self._picture, self._picture_s = picture.copy(), time.monotonic()

    def on_depth(self, _device: object, depth: DepthImage, _ticks: int) -> None:
        now_s = time.monotonic()
        depth_mm = raw_to_mm(depth) if self._mode is KinectDepth.RAW else depth.copy()
        colour = self._picture if now_s - self._picture_s < FRESH_PICTURE_S else None
        registered = colour is not None and self._mode is KinectDepth.REGISTERED
        self.frames.append(Frame(depth_mm, self._intrinsics, now_s, colour, registered))
