"""A RealSense made of pyrealsense2's software device."""

import time

import numpy as np
import pytest

rs = pytest.importorskip("pyrealsense2")

DEPTH_UNIT_MM = 0.25
SERIAL = "012345"


class SoftwareCamera:
    def __init__(self, like, colour, baseline_mm):
        self.device = rs.software_device()
        self.device.register_info(rs.camera_info.serial_number, SERIAL)
        self.streams = [self._stream("Depth", like, rs.stream.depth, rs.format.z16, 2)]
        depth_sensor, depth_profile = self.streams[0]
        depth_sensor.add_read_only_option(rs.option.depth_units, DEPTH_UNIT_MM / 1000)
        if colour:
            self.streams.append(self._stream("Color", like, rs.stream.color, rs.format.bgr8, 3))
            mount = rs.extrinsics()
            mount.rotation, mount.translation = np.eye(3).ravel().tolist(), [baseline_mm / 1000, 0, 0]
            depth_profile.register_extrinsics_to(self.streams[1][1], mount)
        self.device.create_matcher(rs.matchers.default)

    def emit(self, frame, number):
        images = [(frame.depth_mm / DEPTH_UNIT_MM).astype(np.uint16)]
        if frame.colour is not None:
            images.append(frame.colour[..., ::-1].copy())
        for (sensor, profile), image in zip(self.streams, images, strict=False):
            sent = rs.software_video_frame()
            sent.bpp, sent.stride = image.strides[1], image.strides[0]
            sent.pixels = image
            sent.timestamp, sent.frame_number = 1000 + number * 1000 / 30, number + 1
            sent.domain, sent.depth_units = rs.timestamp_domain.hardware_clock, DEPTH_UNIT_MM / 1000
            sent.profile = profile.as_video_stream_profile()
            sensor.on_video_frame(sent)

    def _stream(self, name, like, kind, pixel_format, bytes_per_pixel):
        lens, k = rs.intrinsics(), like.intrinsics
        lens.height, lens.width = like.depth_mm.shape
        lens.fx, lens.fy, lens.ppx, lens.ppy = k.fx, k.fy, k.cx, k.cy
        video = rs.video_stream()
        video.type, video.fmt, video.bpp, video.uid = kind, pixel_format, bytes_per_pixel, bytes_per_pixel
        video.height, video.width, video.fps, video.intrinsics = lens.height, lens.width, 30, lens
        sensor = self.device.add_sensor(name)
        return sensor, sensor.add_video_stream(video, True)


def record(path, frames, colour=True, baseline_mm=0):
    camera = SoftwareCamera(frames[0], colour, baseline_mm)
    recorder = rs.recorder(str(path), camera.device)
    for sensor, profile in camera.streams:
        sensor.open(profile)
        sensor.start(lambda _: None)
    for number, frame in enumerate(frames):
        camera.emit(frame, number)
        time.sleep(1 / 30)
    for sensor, _ in camera.streams:
        sensor.stop()
        sensor.close()
    del recorder
    return path
