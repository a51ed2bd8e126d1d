"""From a sensor's or a file's numbers to millimetres, refusing those that cannot be what they claim."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom_protocol.arrays import DepthImage

NEAREST_SCENE_MM = 200
"""No depth camera has half of its readings nearer than this."""

FARTHEST_SCENE_MM = 10_000
FARTHEST_FOREGROUND_MM = 5000
"""Even an empty hall has floor nearer than this."""

OUT_OF_REACH_MM = 2000
FEWEST_READINGS = 200
"""A frame with fewer is empty, and says nothing about its unit."""

SATURATED = 65_535
UNIT_ADVICE = (
    "give the unit with --depth-unit-mm or as depth_unit_mm in camera.json "
    "(1000 for metres, 10 for centimetres, 0.2 for TUM's 5000 a metre)"
)

# The Kinect v1's raw 11-bit depth is a disparity. This is libfreenect's conversion, for a typical device.
NO_READING = 2047
_BY_RAW = 9000 / (7.5 - 0.1042 * (np.arange(NO_READING + 1) / 4 - 200.375))
MILLIMETRES_BY_RAW = np.where((_BY_RAW > 0) & (_BY_RAW <= 10_000), _BY_RAW, 0).round().astype(np.uint16)
FOCAL_PX, REGISTERED_FOCAL_PX = 575.8, 525.0
"""A Kinect v1's. Registered depth is seen through the colour camera, whose view is wider."""


def raw_to_mm(raw: DepthImage) -> DepthImage:
    return MILLIMETRES_BY_RAW.take(raw, mode="clip")


def to_millimetres(values: NDArray[Any], unit_mm: float | None) -> DepthImage:
    """For a file that does not fix its own unit."""
    with np.errstate(all="ignore"):
        readings = _readings(values)
        if unit_mm is None:
            unit_mm = usual_unit_mm(readings)
            _check_undeclared(readings * np.float32(unit_mm), values.size)
        _check_distances(readings, unit_mm)
    return scaled(values, unit_mm)


def check_millimetres(depth_mm: DepthImage) -> None:
    """For a program's own array, to which the advice about options does not apply."""
    try:
        to_millimetres(depth_mm, None)
    except ValueError as error:
        raise ValueError(f"{str(error).partition(';')[0]}; depth_mm must be in millimetres") from error


def usual_unit_mm(values: NDArray[Any]) -> float:
    """Whole numbers are millimetres; fractions are metres if nothing else makes sense."""
    in_metres = values.dtype.kind == "f" and (readings := _readings(values)).size and np.median(readings) < 20
    return 1000 if in_metres else 1


def scaled(values: NDArray[Any], unit_mm: float) -> DepthImage:
    if unit_mm == 1 and values.dtype == np.uint16:
        whole_mm: DepthImage = values * (values != SATURATED)
        return whole_mm
    with np.errstate(all="ignore"):
        depth_mm = np.rint(values * np.float32(unit_mm))
        valid = (depth_mm > 0) & (depth_mm < SATURATED) & (values != SATURATED)
    return np.where(valid, depth_mm, 0).astype(np.uint16)


def _readings(values: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        readings: NDArray[Any] = values[(values > 0) & (values < SATURATED)]
    return readings


def _check_distances(readings: NDArray[Any], unit_mm: float) -> None:
    if readings.size < FEWEST_READINGS:
        return
    sample = np.sort(readings[:: 1 + readings.size // 5000].astype(np.float32))  # Quicker than 16 bits.
    foreground_mm, median_mm = (float(sample[len(sample) // share]) * unit_mm for share in (100, 2))
    # A street may lie behind someone at the door.
    farthest_mm = OUT_OF_REACH_MM if median_mm > FARTHEST_SCENE_MM else FARTHEST_FOREGROUND_MM
    if median_mm < NEAREST_SCENE_MM or foreground_mm > farthest_mm:
        raise ValueError(
            f"depth is in the wrong unit: at {unit_mm:g} mm a step, the scene is {median_mm / 1000:.3g} m "
            f"away; {UNIT_ADVICE}"
        )


def _check_undeclared(readings: NDArray[Any], pixels: int) -> None:
    """Two common encodings pass for millimetres by their size, but not by their pattern."""
    if readings.size < FEWEST_READINGS:
        return
    nearest, farthest = readings.min(), readings.max()
    if farthest == NO_READING and readings.size == pixels:
        below = readings[readings < farthest]
        if below.size and below.max() < 1200:
            raise ValueError("depth looks like a Kinect's raw 11-bit values; pass --preset kinect1-raw")
    if nearest > OUT_OF_REACH_MM and not (readings % 5).any() and len(np.unique(readings)) > 20:
        raise ValueError(
            f"depth is probably in the wrong unit, as every value is a multiple of 5; {UNIT_ADVICE}"
        )
