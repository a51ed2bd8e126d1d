"""Writes ROS bags as a camera's driver and `rosbag record` would."""

import struct
from io import BytesIO

import numpy as np
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

DEPTH = "/camera/depth/image_raw"
START_NS = 1_700_000_000 * 10**9
ZSTD = rosbag2.CompressionFormat.ZSTD
COMPRESSED = {
    "bz2.bag": {"compression": [rosbag1.Writer.CompressionFormat.BZ2]},
    "lz4.bag": {"compression": [rosbag1.Writer.CompressionFormat.LZ4]},
    "files": {"compression": [rosbag2.CompressionMode.FILE, ZSTD]},
    "messages": {"compression": [rosbag2.CompressionMode.MESSAGE, ZSTD]},
    "chunks": {"compression": [rosbag2.CompressionMode.STORAGE, ZSTD], "mcap": True},
}
"""A name for the bag, and the options that write it."""


def ros_bag(path, frames, encoding="16UC1", distortion=(0,) * 5, mcap=False, compression=None):
    messages = []
    for number, frame in enumerate(frames):
        time_ns = number * 10**9 // 30
        depth = frame.depth_mm
        if encoding.startswith("32FC1"):
            depth = np.where(depth, depth / 1000, np.nan).astype("f4")
        topic = f"{DEPTH}/compressedDepth" if "compressed" in encoding else DEPTH
        messages.append((topic, time_ns, image(depth, encoding)))
        messages.append(("/camera/depth/camera_info", time_ns, camera_info(frame, distortion)))
        if frame.colour is not None:
            messages.append(
                ("/camera/rgb/image_color", time_ns + 10**7, image(frame.colour[..., ::-1], "bgr8"))
            )
    return write(path, messages, mcap, compression)


def image(pixels, encoding, frame_id="optical", padding=0):
    if "compressedDepth" in encoding:
        a, b = 100 * 101, 1 - 100 * 101 / 10  # The transport's defaults: 10 m at most.
        steps = np.nan_to_num(a / pixels + b).round() if pixels.dtype.kind == "f" else pixels
        Image.fromarray(steps.astype(np.uint16)).save(png := BytesIO(), "PNG")
        data = np.frombuffer(struct.pack("<iff", 0, a, b) + png.getvalue(), np.uint8)
        return "CompressedImage", frame_id, {"format": encoding, "data": data}
    rows = np.frombuffer(pixels.tobytes(), np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)))
    size = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
    layout = {"encoding": encoding, "is_bigendian": int(pixels.dtype.byteorder == ">")}
    return "Image", frame_id, size | layout | {"data": rows.ravel()}


def camera_info(frame, distortion=(0,) * 5, frame_id="optical"):
    k, (rows, columns) = frame.intrinsics, frame.depth_mm.shape
    P = np.array([[k.fx, 0, k.cx, 0], [0, k.fy, k.cy, 0], [0, 0, 1, 0]], float)
    matrices = {
        "D": np.array(distortion, float),
        "K": P[:, :3].ravel(),
        "R": np.eye(3).ravel(),
        "P": P.ravel(),
    }
    fields = {
        "height": rows,
        "width": columns,
        "distortion_model": "plumb_bob",
        "binning_x": 0,
        "binning_y": 0,
    }
    return "CameraInfo", frame_id, fields | matrices


def write(path, messages, mcap=False, compression=None):
    """A path that ends in .bag is ROS 1's. Any other is the folder of ROS 2's."""
    ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    storage = rosbag2.StoragePlugin.MCAP if mcap else rosbag2.StoragePlugin.SQLITE3
    writer = rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=8, storage_plugin=storage)
    if compression:
        writer.set_compression(*compression)
    connections = {}
    with writer:
        for topic, time_ns, (name, frame_id, fields) in messages:
            kind = f"sensor_msgs/msg/{name}"
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(START_NS + time_ns, 10**9))
            header = store.types["std_msgs/msg/Header"](*[0] * ros1, stamp, frame_id)
            fields = {key if ros1 else key.lower(): value for key, value in fields.items()}
            if name == "CameraInfo":
                fields["roi"] = store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            serialize = store.serialize_ros1 if ros1 else store.serialize_cdr
            writer.write(
                connections[topic], START_NS + time_ns, serialize(store.types[kind](header, **fields), kind)
            )
    return path
