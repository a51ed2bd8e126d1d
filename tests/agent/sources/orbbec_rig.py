"""An Orbbec made of the SDK's own playback device, which plays a bag written here in the SDK's format."""

import struct
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from rosbags.rosbag1 import Writer

FEMTO_MEGA, GEMINI_335 = 0x0669, 0x0800
SERIAL = "CL25001"
STREAMS = {"ir": (1, 1), "colour": (2, 2), "depth": (3, 3), "left ir": (6, 8)}
"""The SDK's numbers for each: its sensor and stream, and its frames."""
FORMATS = {"mono16": 8, "mono8": 9, "mjpg": 5, "rgb8": 22}
DIGESTS = {
    "OBDeviceInfo": "afef5328bb4abebd1a309e1ea8b26b3a",
    "OBStreamProfileInfo": "0123456789abcdef0123456789abcdef",
    "OBProperty": "0123456789abcdef0123456789abcdef",
    "Image": "060021388200f6f0f447d0fcd9c64743",
}
FORMAT_VERSION = (0, struct.pack("<d", 2))
HEADER = bytes(16)
START_NS = 10**9

# Python imports this at its start, in the driver's process too. Only the USB search is replaced.
SITECUSTOMIZE = """
import sys
if "transom_agent.sources.sensors.capture" in sys.orig_argv:
    import pyorbbecsdk as ob

    class Found:
        def __len__(self): return 1
        def get_device_serial_number_by_index(self, index): return {serial!r}
        def get_device_by_serial_number(self, serial): return ob.PlaybackDevice({bag!r})

    ob.Context.query_devices = lambda context: Found()
"""


def orbbec_environment(bag):
    """The variables that make a process see the bag as an Orbbec on USB."""
    pytest.importorskip("pyorbbecsdk")
    bag.with_name("sitecustomize.py").write_text(SITECUSTOMIZE.format(serial=SERIAL, bag=str(bag)))
    return {"PYTHONPATH": str(bag.parent)}


def record(path, intrinsics, moments, product=FEMTO_MEGA, distortion=(0,) * 8, baseline_mm=0, properties=()):
    """Each moment maps streams to their encoding and pixels. Distortion is k1 to k6, p1 and p2."""
    with Writer(path) as bag:
        connections = {}

        def write(topic, kind, body, time_ns=START_NS):
            if topic not in connections:
                name = f"{'sensor_msgs' if kind == 'Image' else 'custom_msg'}/msg/{kind}"
                connections[topic] = bag.add_connection(
                    f"/cam/{topic}", name, msgdef="", md5sum=DIGESTS[kind]
                )
            bag.write(connections[topic], time_ns, HEADER + body)

        model = {FEMTO_MEGA: b"Femto Mega", GEMINI_335: b"Gemini 335"}[product]
        names, ids = _sized(model, b"Orbbec " + model, b""), struct.pack("<2H", 0x2BC5, product)
        versions = _sized(b"1-1", SERIAL.encode(), b"1.0.0", b"0.1", b"2.0.0", b"USB3.2")
        write("deviceInfo", "OBDeviceInfo", names + ids + versions + bytes(3) + _sized(b"", b""))
        for number, value in (FORMAT_VERSION, *properties):
            write("property", "OBProperty", struct.pack("<I", number) + _sized(value) + bytes(4))
        for stream, (encoding, pixels) in moments[0].items():
            lens = (intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy)
            mount = (*np.eye(3).flat, baseline_mm, 0, 0)
            fields = (STREAMS[stream][0], FORMATS[encoding], *mount, *pixels.shape[1::-1], 30, *lens)
            profile = struct.pack("<2B12f3H12fB", *fields, *distortion, 4)
            write(f"streamProfileType_{STREAMS[stream][0]}", "OBStreamProfileInfo", profile)
        for number, moment in enumerate(moments):
            time_ns = START_NS + number * 10**9 // 30
            for stream, (encoding, pixels) in moment.items():
                topic = "sensor_{}/frameType_{}".format(*STREAMS[stream])
                write(topic, "Image", _image(encoding, pixels, number, time_ns // 1000), time_ns)
    return path


def _image(encoding, pixels, number, time_us):
    data = pixels.tobytes()
    if encoding == "mjpg":
        Image.fromarray(pixels).save(jpeg := BytesIO(), "JPEG", quality=95)
        data = jpeg.getvalue()
    start = struct.pack("<2I", *pixels.shape[:2]) + _sized(encoding.encode())
    end = struct.pack("<f4Q2I", 0, number + 1, time_us, time_us, time_us, 0, 0)
    return start + struct.pack("<BI", 0, pixels.strides[0]) + _sized(data) + end


def _sized(*parts):
    return b"".join(struct.pack("<I", len(part)) + part for part in parts)
