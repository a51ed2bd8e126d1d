"""What a user can say about frames that their files do not."""

from dataclasses import dataclass
from enum import StrEnum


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
    """Which files in a folder are its frames."""

    IMAGES = "images"
    NPY = "npy"
    BIWI = "biwi"
    FAKENECT = "fakenect"
    PCD = "pcd"
    PLY = "ply"
    TEXT = "text"
    RECORDING = "recording"
    REALSENSE = "realsense"


class Axes(StrEnum):
    """How a point cloud's axes lie."""

    Y_DOWN = "y-down"
    """x right, z away from the camera, as in PCL and OpenCV."""
    Y_UP = "y-up"
    """x right, z towards the camera, as in OpenGL and most mesh editors."""
    KINECT_SDK = "kinect-sdk"
    """x left, y up, z away, as in Microsoft's camera space."""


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
    infrared: bool = False
    """Take `NAME_ir.png` as the picture."""
    colour: bool = True
    """False saves reading and decoding the picture."""
    kinect_depth: KinectDepth | None = None


DEFAULT_OPTIONS = ReadOptions()
