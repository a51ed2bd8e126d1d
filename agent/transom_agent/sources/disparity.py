"""The Kinect v1's raw 11-bit depth, which is a disparity."""

import numpy as np

from transom_protocol.arrays import DepthImage

NO_READING = 2047
FOCAL_PX = 575.8
REGISTERED_FOCAL_PX = 525.0
"""Registered depth is seen through the colour camera, whose view is wider."""

_FARTHEST_MM = 10_000


def _millimetres_by_raw() -> DepthImage:
    # libfreenect's conversion, with a typical device's calibration.
    depth_mm = 9000 / (7.5 - 0.1042 * (np.arange(NO_READING + 1) / 4 - 200.375))
    return np.where((depth_mm > 0) & (depth_mm <= _FARTHEST_MM), depth_mm, 0).round().astype(np.uint16)


MILLIMETRES_BY_RAW = _millimetres_by_raw()


def raw_to_mm(raw: DepthImage) -> DepthImage:
    return MILLIMETRES_BY_RAW.take(raw, mode="clip")
