"""A point cloud as a frame: find its unit and its camera, or else place a virtual one."""

import numpy as np

from transom_agent.frame import Frame
from transom_agent.sources.files.lattice import camera_of_grid, camera_of_points
from transom_agent.sources.files.points import Cloud
from transom_agent.sources.files.render import WIDEST_RAY, render, sample_spacing
from transom_agent.sources.limits import check_size
from transom_agent.sources.options import Axes, ReadOptions
from transom_agent.sources.units import to_millimetres
from transom_protocol.arrays import ColourImage, Floats
from transom_protocol.camera import Intrinsics

FEWEST_POINTS = 100
FARTHEST_COORDINATE = 1e6

LARGEST_IN_METRES = 14
SMALLEST_IN_MM = 80
"""From corner to corner, a room is under 14 m and a cropped face is over 80 mm."""

NEAREST_VIEW_MM = 300
VIRTUAL_DISTANCE_MM = 700
FINEST_PIXEL_MM = 1.0
FOCAL_RANGE_PX = (50.0, 1000.0)

TO_CAMERA_AXES = {
    Axes.Y_DOWN: ((0, 1, 2), (1, 1, 1)),
    Axes.Y_UP: ((0, 1, 2), (1, -1, -1)),
    Axes.KINECT_SDK: ((0, 1, 2), (-1, -1, 1)),
    Axes.ROS: ((1, 2, 0), (-1, -1, 1)),
    Axes.Z_UP: ((0, 2, 1), (1, -1, 1)),
}
"""Which of a cloud's axes are the camera's x, y and z, and their signs."""


def frame_from_cloud(cloud: Cloud, options: ReadOptions) -> Frame:
    with np.errstate(all="ignore"):
        points = cloud.points.astype(np.float64)
        present = (abs(points) < FARTHEST_COORDINATE).all(axis=1) & points.any(axis=1)
    if np.count_nonzero(present) < FEWEST_POINTS:  # An empty frame, as when a hand covers the sensor.
        return Frame(np.zeros((48, 64), np.uint16), Intrinsics(60.0, 60.0, 31.5, 23.5))
    points = points[present]
    points_mm: Floats = points * (options.depth_unit_mm or _unit_mm(points))
    points_mm = _in_camera_axes(points_mm, options.axes or _axes(points_mm))
    colours = cloud.colours if options.colour else None

    if cloud.grid and (camera := camera_of_grid(points_mm, *np.nonzero(present.reshape(cloud.grid)))):
        check_size(*cloud.grid[::-1])
        depth_mm: Floats = np.zeros(cloud.grid)
        depth_mm[present.reshape(cloud.grid)] = points_mm[:, 2]
        picture = None if colours is None else colours.reshape(*cloud.grid, 3)
    else:
        colours = None if colours is None else colours[present]
        depth_mm, picture, camera = _view(points_mm, colours)
    return Frame(to_millimetres(depth_mm, 1), camera, colour=picture, colour_registered=picture is not None)


def _unit_mm(points: Floats) -> float:
    low, high = np.percentile(points, [1, 99], axis=0)
    size = float(np.linalg.norm(high - low))
    if LARGEST_IN_METRES < size < SMALLEST_IN_MM:
        raise ValueError(
            f"the cloud is {size:.3g} across, which fits neither metres nor millimetres; "
            "give its unit with --depth-unit-mm (10 for centimetres)"
        )
    return 1000 if size <= LARGEST_IN_METRES else 1


def _in_camera_axes(points_mm: Floats, axes: Axes) -> Floats:
    order, signs = TO_CAMERA_AXES[axes]
    return points_mm.take(order, axis=1) * signs


def _axes(points_mm: Floats) -> Axes:
    if _in_view(points_mm):
        return Axes.Y_DOWN
    if _in_view(_in_camera_axes(points_mm, Axes.Y_UP)):
        return Axes.Y_UP
    # The cloud has been moved, so only its shape tells where the camera was: a face bulges towards it.
    x, y, z = (points_mm - points_mm.mean(axis=0)).T
    paraboloid = np.linalg.lstsq(np.stack([x**2 + y**2, x, y, np.ones_like(x)], axis=1), z)[0]
    if paraboloid[0] < 0:
        raise ValueError(
            "the cloud has been moved from its camera and may face either way; "
            "pass --axes y-up if z points out of the face, or --axes y-down if it points in"
        )
    return Axes.Y_DOWN


def _in_view(points_mm: Floats) -> bool:
    """Whether a depth camera at the origin can have seen these points."""
    centre_mm = np.median(points_mm, axis=0)
    ahead = np.percentile(points_mm[:, 2], 1) > 0 and centre_mm[2] > NEAREST_VIEW_MM
    return bool(ahead and abs(centre_mm[:2]).max() < centre_mm[2])


def _view(points_mm: Floats, colours: ColourImage | None) -> tuple[Floats, ColourImage | None, Intrinsics]:
    """The points as their own camera saw them if that can be told, or else as a virtual one does."""
    camera = camera_of_points(points_mm)
    if camera is None and not _in_view(points_mm):
        front_mm = np.percentile(points_mm[:, 2], 1)
        points_mm = points_mm - (*np.median(points_mm[:, :2], axis=0), front_mm - VIRTUAL_DISTANCE_MM)
    seen = abs(points_mm[:, :2]).max(axis=1) < WIDEST_RAY * points_mm[:, 2]
    if np.count_nonzero(seen) < FEWEST_POINTS:
        raise ValueError("the cloud is far too large for a view of a person; check --depth-unit-mm")
    points_mm, colours = points_mm[seen], None if colours is None else colours[seen]
    if camera:
        return render(points_mm, colours, camera, resample=False)
    pixel = max(sample_spacing(points_mm), FINEST_PIXEL_MM / float(np.median(points_mm[:, 2])))
    focal_px = float(np.clip(1 / pixel, *FOCAL_RANGE_PX))
    return render(points_mm, colours, Intrinsics(focal_px, focal_px, 0.0, 0.0), resample=True)
