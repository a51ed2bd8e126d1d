"""What every format that stores a grid of depths shares: its calibration, its unit and its picture."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom_agent.frame import FRAME_PERIOD_S, Frame
from transom_agent.sources.files.calibration import FindCalibration, calibration_for, nearest_camera_json
from transom_agent.sources.files.pictures import colour_for, infrared_for
from transom_agent.sources.options import Preset, ReadOptions
from transom_agent.sources.units import NO_READING, UNIT_ADVICE, raw_to_mm, to_millimetres


def frame_from_grid(
    path: Path, values: NDArray[Any], options: ReadOptions, on_file: FindCalibration = nearest_camera_json
) -> Frame:
    calibration = calibration_for(path, values.shape, options, on_file)
    if options.preset is Preset.KINECT1_RAW:
        depth_mm = raw_to_mm(np.nan_to_num(values).clip(0, NO_READING).astype(np.uint16))
    elif calibration.depth_unit_mm is None and _in_tum_folder(path):
        raise ValueError(f"laid out like a TUM sequence, but the unit of depth is not given; {UNIT_ADVICE}")
    else:
        depth_mm = to_millimetres(values, calibration.depth_unit_mm)
    colour = colour_for(path) if options.colour else None
    return Frame(
        depth_mm,
        calibration.intrinsics(values.shape),
        colour=colour,
        colour_registered=colour is not None and calibration.colour_registered,
        infrared=infrared_for(path, values.shape) if options.infrared else None,
    )


def frames_from_grids(
    path: Path, grids: Iterable[NDArray[Any]], count: int, options: ReadOptions
) -> Iterator[Frame]:
    """A stack, which plays as a folder does. A picture beside it could belong to only one of its frames."""
    for number, values in enumerate(grids):
        frame = frame_from_grid(path, values, options if count == 1 else options.depth_only())
        yield replace(frame, time_s=number * FRAME_PERIOD_S, name=f"{path}#{number}" if count > 1 else "")


def is_deep(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "uif" and dtype.itemsize > 1


def _in_tum_folder(path: Path) -> bool:
    folder = path.absolute().parent
    return folder.name == "depth" and folder.with_name("depth.txt").is_file()
