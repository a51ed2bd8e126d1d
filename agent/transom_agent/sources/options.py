"""What a user can say about frames that their files do not."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Self

import msgspec

from transom_agent.frame import Frame
from transom_protocol.camera import FocalLength, PrincipalPoint
from transom_protocol.errors import UsageError

if TYPE_CHECKING:  # Slow to import, and `--help` has no use for it.
    from transom_agent.settings import AgentSettings

INTRINSICS_FORM = "--intrinsics takes FX,FY or FX,FY,CX,CY in pixels, such as 525,525"


class Preset(StrEnum):
    """A common sensor, standing for its nominal intrinsics and its unit of depth."""

    KINECT1 = "kinect1"
    KINECT1_REGISTERED = "kinect1-registered"
    KINECT1_RAW = "kinect1-raw"
    KINECT2 = "kinect2"
    AZURE_KINECT = "azure-kinect"
    REALSENSE_D435 = "realsense-d435"
    TUM = "tum"


class Layout(StrEnum):
    """A format of files."""

    IMAGES = "images"
    NPY = "npy"
    BIWI = "biwi"
    FAKENECT = "fakenect"
    SNAPSHOT = "snapshot"
    PCD = "pcd"
    PLY = "ply"
    OBJ = "obj"
    TEXT = "text"
    RECORDING = "recording"
    ROS = "ros"
    REALSENSE = "realsense"


class Axes(StrEnum):
    """How a point cloud's axes lie."""

    Y_DOWN = "y-down"
    """x right, z away from the camera, as in PCL and OpenCV."""
    Y_UP = "y-up"
    """x right, z towards the camera, as in OpenGL and most mesh editors."""
    KINECT_SDK = "kinect-sdk"
    """x left, y up, z away, as in Microsoft's camera space."""
    ROS = "ros"
    """x away, y left, z up, as in ROS's body frames."""
    Z_UP = "z-up"
    """x right, y away, z up, as in Blender."""


class KinectDepth(StrEnum):
    """The depth stream to ask a Kinect v1 for."""

    MILLIMETRES = "mm"
    REGISTERED = "registered"
    RAW = "raw"


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is set here replaces what `camera.json` says."""

    preset: Preset | None = None
    intrinsics: tuple[float, ...] | None = None
    """fx and fy, and perhaps cx and cy, in pixels."""
    depth_unit_mm: float | None = None
    colour_registered: bool | None = None
    layout: Layout | None = None
    axes: Axes | None = None
    infrared: bool | None = None
    """True also looks for `NAME_ir.png`, or a bag's or a sensor's stream. Unless told, a recording or a
    program's own frame keeps its infrared if it keeps its colour."""
    colour: bool = True
    """False saves reading and decoding the picture."""
    kinect_depth: KinectDepth | None = None
    turn_deg: int | None = None
    """How far to turn each frame clockwise. It replaces the agent's `mounting.turn_deg`."""
    topic: str | None = None
    """The depth topic of a ROS bag."""

    def __post_init__(self) -> None:
        """Refuses what cannot be meant. A program may give a choice by its name, as in `preset="tum"`."""
        if self.depth_unit_mm is not None and not 0 < self.depth_unit_mm <= 1000:
            raise UsageError(f"--depth-unit-mm must be above 0 and at most 1000, not {self.depth_unit_mm:g}")
        if self.turn_deg is not None and (self.turn_deg % 90 or abs(self.turn_deg) > 270):
            raise UsageError(f"--turn must be 0, 90, 180 or 270 degrees clockwise, not {self.turn_deg}")
        if self.intrinsics is not None:
            _check_intrinsics(self.intrinsics)
        choices = {"preset": Preset, "layout": Layout, "axes": Axes, "kinect_depth": KinectDepth}
        for name, kind in choices.items():
            if (value := getattr(self, name)) is not None:
                if value not in list(kind):
                    raise UsageError(f"{name} must be one of {', '.join(kind)}; not {value!r}")
                object.__setattr__(self, name, kind(value))

    @property
    def keeps_infrared(self) -> bool:
        return self.colour if self.infrared is None else self.infrared

    def under(self, settings: "AgentSettings", *, live: bool) -> Self:
        """With the pictures that an agent would send. A live camera's are each opt-in."""
        infrared = settings.infrared if self.infrared is None else self.infrared
        colour = self.colour and settings.sends_colour(live=live)
        return replace(self, colour=colour, infrared=bool(infrared) if live else infrared)

    def depth_only(self) -> Self:
        return replace(self, colour=False, infrared=False)

    def as_asked(self, frame: Frame) -> Frame:
        """A frame from a user's code: upright, and without the pictures that were not asked for."""
        colour = frame.colour if self.colour else None
        infrared = frame.infrared if self.keeps_infrared else None
        return self.upright(replace(frame, colour=colour, infrared=infrared))

    def upright(self, frame: Frame) -> Frame:
        return frame if self.turn_deg is None else replace(frame.clockwise(self.turn_deg), turned=True)


def _check_intrinsics(numbers: tuple[float, ...]) -> None:
    lens = tuple[FocalLength, FocalLength]
    lens_and_centre = tuple[FocalLength, FocalLength, PrincipalPoint, PrincipalPoint]
    try:
        msgspec.convert(list(map(float, numbers)), lens if len(numbers) == 2 else lens_and_centre)
    except (TypeError, ValueError):
        raise UsageError(f"{INTRINSICS_FORM}; not {numbers}") from None


DEFAULT_OPTIONS = ReadOptions()
