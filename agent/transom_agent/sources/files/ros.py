"""ROS 1 and ROS 2 bags: depth images, their camera info, and the picture taken nearest to each."""

import logging
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from transom_agent.frame import Frame
from transom_agent.sources.files import ros_images
from transom_agent.sources.files.calibration import Calibration, calibration_for, nearest_camera_json
from transom_agent.sources.files.pictures import as_colour, as_infrared
from transom_agent.sources.files.ros_bag import Bag, BagMessage, open_bag
from transom_agent.sources.optics import Lens
from transom_agent.sources.options import Layout, ReadOptions
from transom_agent.sources.units import scaled, usual_unit_mm

log = logging.getLogger(__name__)

IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
INFRARED_TOPIC = re.compile(r"(?<![a-z])(ir|infra\d?|infrared|amplitude|confidence)(?![a-z])", re.IGNORECASE)
PAINTED_DEPTH = re.compile(r"depth(?!.*(rgb|colou?r)[/_])", re.IGNORECASE)
TRANSPORT = re.compile(r"/compressed(Depth)?$")
SAME_MOMENT_S = 0.05
RECENT_PICTURES = 16


Moment = tuple[BagMessage, dict[str | None, BagMessage]]
"""A depth image, and the picture of each topic that is nearest to it in time."""


def read(path: Path, options: ReadOptions) -> Iterator[Frame]:
    with open_bag(path) as bag:
        if "/cam/deviceInfo" in bag.types:
            raise ValueError("is an Orbbec SDK recording, which Transom does not read; use `transom record`")
        images = bag.firsts(*IMAGES)
        topic = _depth_topic(path, bag, images, options.topic)
        infos = {} if options.intrinsics or options.preset else bag.firsts(CAMERA_INFO)
        recorded, distortion = _camera_info(topic, images[topic], infos)
        colour = _picture_topic(topic, images, infrared=False) if options.colour else None
        infrared = _picture_topic(topic, images, infrared=True) if options.infrared else None
        messages = bag.messages(topic, *filter(None, (colour, infrared)))
        start_s, time_s = None, 0.0
        for number, (depth, pictures) in enumerate(_paired(messages, topic)):
            values = ros_images.depths(depth.body)
            known = calibration_for(
                path, values.shape, options, lambda _: recorded or nearest_camera_json(path)
            )
            lens = Lens(known.intrinsics(values.shape), distortion)
            depth_mm = lens.undistorted(scaled(values, known.depth_unit_mm or usual_unit_mm(values)))
            start_s = depth.time_s if start_s is None else start_s
            time_s = max(time_s, depth.time_s - start_s)
            frame = Frame(depth_mm, lens.intrinsics, time_s, name=f"{path}#{number}")
            if picture := pictures.get(infrared):
                frame = _with_infrared(frame, picture, lens)
            if picture := pictures.get(colour):
                frame = _with_colour(frame, depth, picture, lens, options)
            yield frame


def layout_of(path: Path) -> Layout:
    """The RealSense SDK's recordings are bags too, of messages that only it can read."""
    try:
        with open_bag(path) as bag:
            return Layout.REALSENSE if "/file_version" in bag.types else Layout.ROS
    except ValueError:
        return Layout.ROS  # Reading it reports the cause.


def _depth_topic(path: Path, bag: Bag, images: dict[str, Any], wanted: str | None) -> str:
    deep = [topic for topic, image in images.items() if ros_images.is_deep(image)]
    depths = [topic for topic in deep if not INFRARED_TOPIC.search(topic)]
    depths = [topic for topic in depths if "depth" in topic.lower()] or depths
    if wanted:
        if chosen := next((topic for topic in deep if topic.strip("/") == wanted.strip("/")), None):
            return chosen
        raise ValueError(
            f"has no depth images on --topic {wanted}; they are on {', '.join(deep) or 'no topic'}"
        )
    if not depths:
        held = ", ".join(
            f"{topic} ({kind.rpartition('/')[2]})" for topic, kind in list(bag.types.items())[:8]
        )
        raise ValueError(f"is a ROS bag without depth images of 16 or 32 bits; its topics: {held or 'none'}")
    # Depth as measured has a shorter name than any copy that was aligned or compressed.
    first, *others = sorted(depths, key=lambda topic: (len(topic), topic))
    if others:
        log.info("%s: reading %s; --topic can choose %s", path, first, " or ".join(others))
    return first


def _camera_info(
    topic: str, image: Any, infos: dict[str, Any]
) -> tuple[Calibration | None, tuple[float, ...]]:
    """By ROS's convention it lies beside the images. Failing that, it names the same optical frame."""
    beside = TRANSPORT.sub("", topic).rpartition("/")[0] + "/camera_info"
    same_frame = (info for info in infos.values() if info.header.frame_id == image.header.frame_id)
    if not (info := infos.get(beside) or next(same_frame, None)):
        return None, ()
    # ROS 1 spells these in capitals.
    K, D, P = (info.K, info.D, info.P) if hasattr(info, "K") else (info.k, info.d, info.p)
    rectified = "rect" in topic.rpartition("/image")[2]
    matrix = np.reshape(P, (3, 4)) if rectified and P[0] else np.reshape(K, (3, 3))
    if not matrix[0, 0]:  # The camera was never calibrated.
        return None, ()
    across, down, rows = info.binning_x or 1, info.binning_y or 1, info.roi.height or info.height
    size, shape = ((info.roi.width or info.width) // across, rows // down), ros_images.depths(image).shape
    if info.width and size != shape[::-1]:
        raise ValueError(f"the camera info of {topic} is for {size[0]} × {size[1]} pixels; pass --intrinsics")
    (fx, _, cx), (_, fy, cy) = matrix[:2, :3].tolist()
    centre = (cx - info.roi.x_offset) / across, (cy - info.roi.y_offset) / down
    bends = not rectified and info.distortion_model in ("plumb_bob", "rational_polynomial")
    return Calibration(fx / across, fy / down, *centre), tuple(D.tolist()) if bends else ()


def _picture_topic(depth_topic: str, images: dict[str, Any], *, infrared: bool) -> str | None:
    """One of the depth's own optical frame, or else the one that shares most of its name."""
    own_frame, own_parts = images[depth_topic].header.frame_id, set(depth_topic.split("/"))

    def is_wanted(topic: str) -> bool:
        if INFRARED_TOPIC.search(topic):
            return infrared and topic != depth_topic
        return not infrared and ros_images.is_colour(images[topic]) and not PAINTED_DEPTH.search(topic)

    def distance(topic: str) -> tuple[bool, int]:
        return images[topic].header.frame_id != own_frame, len(own_parts - set(topic.split("/")))

    return min(filter(is_wanted, images), key=distance, default=None)


def _paired(messages: Iterator[BagMessage], depth_topic: str) -> Iterator[Moment]:
    """A depth image waits for the next, since its pictures may come before it or after."""
    pictures: deque[BagMessage] = deque(maxlen=RECENT_PICTURES)

    def pair(depth: BagMessage) -> Moment:
        near = [each for each in pictures if abs(each.time_s - depth.time_s) <= SAME_MOMENT_S]
        nearest_last = sorted(near, key=lambda each: -abs(each.time_s - depth.time_s))
        return depth, {each.topic: each for each in nearest_last}

    waiting = None
    for message in messages:
        if message.topic != depth_topic:
            pictures.append(message)
            continue
        if waiting:
            yield pair(waiting)
        waiting = message
    if waiting:
        yield pair(waiting)


def _with_infrared(frame: Frame, picture: BagMessage, lens: Lens) -> Frame:
    levels = as_infrared(ros_images.picture(picture.body, frame.name), frame.depth_mm.shape, frame.name)
    return frame if levels is None else replace(frame, infrared=lens.undistorted(levels))


def _with_colour(
    frame: Frame, depth: BagMessage, picture: BagMessage, lens: Lens, options: ReadOptions
) -> Frame:
    if (pixels := ros_images.picture(picture.body, frame.name)) is None:
        return frame
    colour = as_colour(pixels)
    same_view = picture.body.header.frame_id == depth.body.header.frame_id != ""
    if own_lens := same_view and colour.shape[:2] == frame.depth_mm.shape:
        colour = lens.undistorted(colour)
    registered = own_lens if options.colour_registered is None else options.colour_registered
    return replace(frame, colour=colour, colour_registered=registered)
