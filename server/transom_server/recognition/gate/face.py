"""The gate's two answers."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import hypot

import numpy as np
from msgspec.structs import replace

from transom_protocol.arrays import Floats
from transom_protocol.crop import Crop
from transom_protocol.pose import HeadPose

GATE_VERSION = 3
"""Rises whenever the gate would align a crop differently, so that galleries rebuild their templates."""


@dataclass(frozen=True, eq=False)
class Face:
    """A crop that passed the gate, aligned to the generic face."""

    crop: Crop
    points_mm: Floats
    """N × 3 float32 in the face frame, without small clusters or what a mask covers."""
    T_face_camera: Floats
    """Rigid for an adult. It also enlarges a small face, so that every expert meets one of adult size."""
    nose_mm: tuple[float, float, float]
    """This person's own nose tip, in the camera frame."""
    residual_mm: float
    """RMS distance from the generic face."""
    coverage: float
    """The share of the generic face that was seen."""
    quality: float
    """From 0 to 1: how much of the face shows, and how finely it was sampled."""
    covered: bool = False
    """Whether a mask or a scarf hides the nose and mouth."""

    @property
    def pose(self) -> HeadPose:
        """With the finder's angles, which are the truer: ICP tips an unusual face to fit the generic one."""
        return replace(self.crop.pose, nose_mm=self.nose_mm)

    @property
    def enlargement(self) -> float:
        return hypot(*self.T_face_camera[0, :3].tolist())

    @cached_property
    def towards_camera(self) -> Floats:
        """A unit vector in the face frame."""
        x, y, z = self.T_face_camera[:3, 3].tolist()
        distance_mm = hypot(x, y, z)
        return np.array((x / distance_mm, y / distance_mm, z / distance_mm))


class Reason(StrEnum):
    """Why a crop is not a usable face."""

    TOO_FAR = "too_far"
    TOO_CLOSE = "too_close"
    TURNED_AWAY = "turned_away"
    OBSCURED = "obscured"
    NOT_A_FACE = "not_a_face"
    FLAT = "flat"


@dataclass(frozen=True)
class Refusal:
    """A crop that did not pass, with the figures if it got as far as ICP."""

    reason: Reason
    residual_mm: float | None = None
    coverage: float | None = None


@dataclass(frozen=True)
class Admission:
    """What the gate made of one crop."""

    camera: str
    track: int
    admitted: Face | Refusal
    """A face has its points, which are slow to pass between processes, only from a camera at full rate."""
    replayed: bool
