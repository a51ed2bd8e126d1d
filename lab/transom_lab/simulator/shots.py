"""Single frames: place something before a sensor, and capture all of the image or a window of it."""

from collections.abc import Iterable

import numpy as np

from transom_agent.frame import Frame
from transom_lab.simulator.lighting import Light, infrared_picture
from transom_lab.simulator.mesh import Mesh
from transom_lab.simulator.raster import render
from transom_lab.simulator.sensors import Sensor
from transom_protocol.pose import HeadPose, line_of_sight, rotation


def capture(
    meshes: Iterable[Mesh],
    sensor: Sensor,
    rng: np.random.Generator,
    *,
    around_mm: tuple[float, float, float] | None = None,
    reach_mm: float = 230,
    light: Light | None = None,
    infrared: bool = False,
    time_s: float = 0.0,
) -> Frame:
    """Given `around_mm`, only the window within `reach_mm` of that point, which is many times faster.

    Given a `light`, the frame has colour too. `infrared` is a time-of-flight camera's.
    """
    intrinsics, size = sensor.intrinsics, sensor.size
    if around_mm is not None:
        reach_px = round(reach_mm * intrinsics.fx / around_mm[2])
        u, v = np.rint(intrinsics.project(np.array(around_mm))).astype(int).tolist()
        intrinsics, size = intrinsics.window(u - reach_px, v - reach_px), (2 * reach_px, 2 * reach_px)
    view = render(meshes, intrinsics, size)
    depth_mm = sensor.measure(view, rng)
    colour = light.photograph(view, rng) if light else None
    glow = infrared_picture(view, rng) if infrared else None
    return Frame(depth_mm, intrinsics, time_s, colour, colour_registered=light is not None, infrared=glow)


def facing_camera(
    nose_mm: tuple[float, float, float], yaw: float = 0, pitch: float = 0, roll: float = 0
) -> HeadPose:
    """A pose whose angles count from looking straight into the lens, wherever in the image it is."""
    T_camera_face = HeadPose(nose_mm).T_camera_face
    T_camera_face[:3, :3] = line_of_sight(nose_mm) @ rotation(yaw, pitch, roll)
    return HeadPose.from_transform(T_camera_face)


def somewhere(rng: np.random.Generator, distance_mm: float) -> tuple[float, float, float]:
    """A point in view, more likely near the middle."""
    x, y = (np.clip(rng.normal(0, (0.2, 0.15)), -0.55, 0.55) * distance_mm).tolist()
    return x, y, distance_mm
