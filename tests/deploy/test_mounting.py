"""The appliance's mounting table is what its angles and heights give."""

import re
from pathlib import Path

import numpy as np

GUIDE = (Path(__file__).parents[2] / "docs/appliance.md").read_text()
HALF_FACE_M, FURTHEST_M = 0.12, 1.5


def in_view(camera, view_deg, height_m, tilt_deg, nose_m):
    """The distances along the floor, in whole decimetres, as the table writes them."""
    ahead_m, tilt = np.arange(1, 21) / 10, np.radians(tilt_deg)
    edges = (np.arctan2(height_m - nose_m + side * HALF_FACE_M, ahead_m) - tilt for side in (-1, 1))
    depth_m = ahead_m * np.cos(tilt) + (height_m - nose_m) * np.sin(tilt)
    nearest_m = 0.4 if camera == "RealSense" else 0.5
    fits = (np.abs([*edges]).max(axis=0) <= np.radians(view_deg) / 2) & (depth_m >= nearest_m)
    found = ahead_m[fits & (depth_m <= FURTHEST_M)]
    return (
        "\N{EN DASH}".join(f"{end:.1f}" for end in sorted({*found[:1], *found[-1:]})) + " m"
        if len(found)
        else "No"
    )


def test_each_distance_follows_from_the_view_and_the_heights():
    noses_m = [*map(float, re.findall(r"(\d\.\d+) m", re.search(r"(?m)^\| Camera, .*", GUIDE)[0]))]
    rows = re.findall(r"(?m)^\| (\w+).*, (\d+)° \| (\d\.\d+) m(?:, (\d+)° down)? \| (.*) \|$", GUIDE)
    assert {camera for camera, *_ in rows} == {"Femto", "RealSense", "Kinect"}
    assert len(noses_m) == 4
    for camera, view, height, tilt, cells in rows:
        wanted = [in_view(camera, int(view), float(height), int(tilt or 0), nose_m) for nose_m in noses_m]
        assert cells.split(" | ") == wanted, (camera, view, height)
