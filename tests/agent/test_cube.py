import numpy as np

from transom_agent.cube import cube_crop
from transom_agent.finder.head import Head
from transom_agent.frame import Frame
from transom_protocol.camera import Intrinsics
from transom_protocol.crop import CUBE_EDGE_MM
from transom_protocol.pose import HeadPose

CAMERA = Intrinsics(500, 500, 319.5, 239.5)
HEAD = Head(HeadPose((0, 0, 1000)), 1.0)


def points_of(crop):
    return crop.intrinsics.unproject(crop.depth_mm)[crop.depth_mm > 0]


def test_only_the_cube_leaves_the_frame():
    depth_mm = np.full((480, 640), 1050, np.uint16)
    depth_mm[:, :300] = 1400
    crop = cube_crop(Frame(depth_mm, CAMERA), HEAD, colour=False)
    assert set(crop.depth_mm.flat) == {1050}
    assert CUBE_EDGE_MM - 5 < np.ptp(points_of(crop)[:, 1]) <= CUBE_EDGE_MM


def test_a_neighbour_is_cut_away():
    neighbour = Head(HeadPose((170, 0, 1000)), 1.0)
    crop = cube_crop(
        Frame(np.full((480, 640), 1050, np.uint16), CAMERA), HEAD, colour=False, others=[neighbour]
    )
    assert 80 < points_of(crop)[:, 0].max() <= 85


def test_a_head_outside_the_image_gives_an_empty_crop():
    frame = Frame(np.full((480, 640), 1050, np.uint16), CAMERA)
    assert not cube_crop(frame, Head(HeadPose((-2000, 0, 1000)), 1.0), colour=False).depth_mm.any()
