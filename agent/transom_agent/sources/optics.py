"""What cameras and their recordings share: lens distortion, a second camera's view, and infrared levels."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom_protocol.arrays import ColourImage, DepthImage, Floats, Indices, InfraredImage, Mask
from transom_protocol.camera import Intrinsics

RGB_CHANNELS = {"rgb8": [0, 1, 2], "rgba8": [0, 1, 2], "bgr8": [2, 1, 0], "bgra8": [2, 1, 0]}
"""Where red, green and blue lie, by the names that ROS and the RealSense SDK give a layout."""


@dataclass(frozen=True)
class Lens:
    intrinsics: Intrinsics
    distortion: tuple[float, ...] = ()
    """In OpenCV's order, as far as they are given: k1, k2, p1, p2, k3, k4, k5, k6."""

    def undistorted(self, image: NDArray[Any]) -> NDArray[Any]:
        """The image of a pinhole camera with the same intrinsics. Pixels move whole, and are never mixed."""
        return _sampled(image, *_pinhole_map(self, image.shape[:2])) if any(self.distortion) else image

    def pixels(self, points_mm: Floats, shape: tuple[int, ...]) -> tuple[Indices, Mask]:
        """Where points fall in the flattened image, and whether they fall in it at all."""
        with np.errstate(all="ignore"):
            x, y = points_mm[..., 0] / points_mm[..., 2], points_mm[..., 1] / points_mm[..., 2]
            if any(self.distortion):
                k1, k2, p1, p2, k3, k4, k5, k6 = (*self.distortion, *[0.0] * 8)[:8]
                r2 = x * x + y * y
                radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
                shared = radial + 2 * (p1 * y + p2 * x)
                x, y = x * shared + p2 * r2, y * shared + p1 * r2
            camera, (rows, columns) = self.intrinsics, shape[:2]
            u, v = np.rint(x * camera.fx + camera.cx), np.rint(y * camera.fy + camera.cy)
            inside = (u >= 0) & (u < columns) & (v >= 0) & (v < rows) & (points_mm[..., 2] > 0)
            return v.astype(np.int32) * columns + u.astype(np.int32), inside


def registered(
    picture: ColourImage, lens: Lens, T_picture_depth: Floats, depth_mm: DepthImage, camera: Intrinsics
) -> ColourImage:
    """Another camera's colour at each reading; black where there is none, or that camera does not see it."""
    rotation, translation_mm = np.split(T_picture_depth[:3].astype(np.float32), [3], axis=1)
    pixels, inside = lens.pixels(camera.unproject(depth_mm) @ rotation.T + translation_mm.T, picture.shape)
    return _sampled(picture, pixels, inside & (depth_mm > 0))


def grey_picture(levels: NDArray[Any]) -> ColourImage:
    """A deep picture as grey RGB. The root undoes its linearity, and glints do not set the scale."""
    levels = np.nan_to_num(levels.astype(np.float32)).clip(0)
    grey = 255 * np.sqrt(levels / max(float(np.percentile(levels, 99.5)), 1e-6)).clip(0, 1)
    return np.repeat(grey.astype(np.uint8)[..., None], 3, axis=2)


def infrared_levels(pixels: NDArray[Any]) -> InfraredImage:
    """Eight bits are taken to be encoded for the eye, and more to be linear."""
    if pixels.dtype == np.uint8:
        return pixels.astype(np.uint16) ** 2
    if pixels.dtype == np.uint16:
        return pixels
    levels = np.nan_to_num(pixels.astype(np.float32), posinf=0).clip(0)
    scaled: InfraredImage = np.rint(levels / (levels.max() or 1) * np.iinfo(np.uint16).max).astype(np.uint16)
    return scaled


@lru_cache(maxsize=4)
def _pinhole_map(lens: Lens, shape: tuple[int, ...]) -> tuple[Indices, Mask]:
    return lens.pixels(lens.intrinsics.unproject(np.ones(shape)), shape)


def _sampled(image: NDArray[Any], pixels: Indices, seen: Mask) -> NDArray[Any]:
    sampled: NDArray[Any] = image.reshape(-1, *image.shape[2:]).take(pixels, axis=0, mode="clip")
    sampled[~seen] = 0
    return sampled
