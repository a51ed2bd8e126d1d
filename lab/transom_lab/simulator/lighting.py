"""Pictures of a perfect view: in colour by one lamp and the room, and in infrared by the camera's light."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from transom_lab.simulator.raster import View
from transom_lab.simulator.sensors import INFRARED
from transom_protocol.arrays import ColourImage, InfraredImage

GAMMA = 2.2
READ_NOISE = 0.0006
SHOT_NOISE = 0.008
WHITE_AT_1_M = 6000
"""A time-of-flight camera's infrared level."""


@dataclass(frozen=True)
class Light:
    level: float = 1.0
    """1 is well exposed, 0 is darkness."""
    towards_lamp: tuple[float, float, float] = (0.3, -0.5, -0.8)
    ambient: float = 0.45
    tint: tuple[float, float, float] = (1.0, 1.0, 1.0)
    blur_px: float = 0.6

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        """Any usable indoor light."""
        warmth = rng.normal(0, 0.12)
        lamp = (rng.normal(0, 0.6), rng.uniform(-1.2, 0.1), -0.8)
        return cls(
            np.exp(rng.normal(0, 0.4)),
            lamp,
            rng.uniform(0.25, 0.7),
            (1 + warmth, 1, 1 - warmth),
            rng.uniform(0.4, 1.1),
        )

    def photograph(self, view: View, rng: np.random.Generator) -> ColourImage:
        """Registered with the view's depth."""
        points = cv2.GaussianBlur(view.intrinsics.unproject(view.depth_mm), (0, 0), 0.8)
        normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
        normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-6
        lit = np.maximum(normals @ self.towards_lamp / np.linalg.norm(self.towards_lamp), 0)
        shading = self.level * (self.ambient * (0.6 + 0.4 * view.facing) + (1 - self.ambient) * 1.3 * lit)
        linear = cv2.GaussianBlur(view.albedo[..., :3] * shading[..., None] * self.tint, (0, 0), self.blur_px)
        linear += rng.standard_normal(linear.shape) * np.sqrt(READ_NOISE**2 + SHOT_NOISE**2 * linear)
        picture: ColourImage = np.rint(255 * np.clip(linear, 0, 1) ** (1 / GAMMA)).astype(np.uint8)
        return picture


def infrared_picture(view: View, rng: np.random.Generator) -> InfraredImage:
    returned = view.albedo[..., INFRARED] * view.facing * (1000 / np.maximum(view.depth_mm, 300)) ** 2
    levels = WHITE_AT_1_M * cv2.GaussianBlur(returned * (view.depth_mm > 0), (0, 0), 0.7)
    picture: InfraredImage = rng.poisson(levels.clip(0)).clip(0, np.iinfo(np.uint16).max).astype(np.uint16)
    return picture
