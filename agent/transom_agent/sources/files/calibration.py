"""Which camera made a depth image: the options say, or else the nearest `camera.json`."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict

from transom_agent.sources.limits import blaming, read_bytes
from transom_agent.sources.options import Preset, ReadOptions
from transom_agent.sources.units import FOCAL_PX, REGISTERED_FOCAL_PX
from transom_protocol.camera import FocalLength, Intrinsics, PrincipalPoint

# Other tools' keys, such as width, are ignored. These would change the result if they were understood.
MISSPELT_KEY = re.compile(r"depth.?(unit|scale)|(colou?r.?)?registered|([fc].?|pp)[xy]$", re.IGNORECASE)


class Calibration(Struct, frozen=True):
    """The contents of `camera.json`."""

    fx: FocalLength
    fy: FocalLength
    cx: PrincipalPoint | None = None
    cy: PrincipalPoint | None = None
    depth_unit_mm: Annotated[float, Meta(gt=0, le=1000)] | None = None
    colour_registered: bool = False

    def intrinsics(self, shape: tuple[int, ...]) -> Intrinsics:
        rows, columns = shape
        cx = (columns - 1) / 2 if self.cx is None else self.cx
        cy = (rows - 1) / 2 if self.cy is None else self.cy
        return Intrinsics(self.fx, self.fy, cx, cy)


FindCalibration = Callable[[Path], Calibration | None]


class Nominal(NamedTuple):
    columns: int
    rows: int
    focal_px: float
    depth_unit_mm: float | None = None
    colour_registered: bool = False
    axis_below_middle_px: float = 0

    def calibration(self, rows: int) -> Calibration:
        cy = (rows - 1) / 2 + self.axis_below_middle_px
        return Calibration(self.focal_px, self.focal_px, None, cy, self.depth_unit_mm, self.colour_registered)


PRESETS = {
    Preset.KINECT1: Nominal(640, 480, FOCAL_PX),
    Preset.KINECT1_REGISTERED: Nominal(640, 480, REGISTERED_FOCAL_PX, colour_registered=True),
    Preset.KINECT1_RAW: Nominal(640, 480, FOCAL_PX),
    Preset.KINECT2: Nominal(512, 424, 365.0),
    # Its narrow mode is rows 180 to 755 of a sensor that has 1,024.
    Preset.AZURE_KINECT: Nominal(640, 576, 504.0, axis_below_middle_px=44),
    Preset.REALSENSE_D435: Nominal(848, 480, 425.0),
    Preset.TUM: Nominal(640, 480, 525.0, depth_unit_mm=0.2, colour_registered=True),
}
VIDEO_MODES = {(320, 240), (424, 240), (480, 270), (512, 424), (512, 512), (640, 360), (640, 480)}


def nearest_camera_json(frame: Path) -> Calibration | None:
    # Not resolved: a link to a frame belongs to the folder that it is in.
    for folder in Path(os.path.normpath(frame.absolute())).parents:
        if (file := folder / "camera.json").is_file():
            return read_camera_json(file)
    return None


def calibration_for(
    frame: Path, shape: tuple[int, ...], options: ReadOptions, on_file: FindCalibration
) -> Calibration:
    """The options, over what is on file for this frame."""
    given: dict[str, object] = {}
    known: Calibration | None
    if options.preset:
        if not options.intrinsics:
            _check_not_resized(options.preset, shape)
        known = PRESETS[options.preset].calibration(rows=shape[0])
    else:
        known = on_file(frame)
    if options.intrinsics:
        given = dict(zip(("fx", "fy", "cx", "cy"), (*options.intrinsics, None, None), strict=False))
    elif known is None:
        raise ValueError(
            "no intrinsics: put a camera.json with fx and fy in its folder or one above, "
            "or pass --preset or --intrinsics"
        )
    if options.depth_unit_mm is not None:
        given["depth_unit_mm"] = options.depth_unit_mm
    if options.colour_registered is not None:
        given["colour_registered"] = options.colour_registered
    return msgspec.convert((asdict(known) if known else {}) | given, Calibration)


def read_camera_json(path: Path) -> Calibration:
    with blaming(path):
        try:
            fields = json.loads(read_bytes(path))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"not valid JSON: {error}") from error
        known = Calibration.__struct_fields__
        for key in fields if isinstance(fields, dict) else ():
            if key not in known and MISSPELT_KEY.match(key):
                raise ValueError(f"unknown key {key!r}; the keys are {', '.join(known)}")
        return msgspec.convert(fields, Calibration, strict=False)


def _check_not_resized(preset: Preset, shape: tuple[int, ...]) -> None:
    """A crop keeps its sensor's focal length. Another resolution does not."""
    sensor, (rows, columns) = PRESETS[preset], shape
    rescaled = columns != sensor.columns and columns * sensor.rows == rows * sensor.columns
    video_mode = columns != sensor.columns and (columns, rows) in VIDEO_MODES
    if rescaled or video_mode or max(shape) > sensor.columns:
        raise ValueError(
            f"is {columns} × {rows} pixels, but --preset {preset} is for {sensor.columns} × {sensor.rows}; "
            "pass --intrinsics"
        )
