import numpy as np
import pytest

from transom_agent.finder.head import Head
from transom_agent.frame import Frame
from transom_agent.settings import Mounting, Zone
from transom_protocol.camera import Intrinsics
from transom_protocol.pose import HeadPose


def head_at(*nose_mm):
    return Head(HeadPose(nose_mm), 1.0)


@pytest.mark.parametrize(
    ("turn_deg", "expected_mm"),
    [(0, (50, -20)), (90, (20, 50)), (180, (-50, 20)), (270, (-20, -50)), (-90, (-20, -50))],
)
def test_turning_a_frame_turns_its_points_and_its_colour_with_them(turn_deg, expected_mm):
    depth_mm, colour = np.zeros((48, 64), np.uint16), np.zeros((48, 64, 3), np.uint8)
    depth_mm[12, 55], colour[12, 55] = 1000, 255
    frame = Mounting(turn_deg=turn_deg).upright(Frame(depth_mm, Intrinsics(500, 400, 30, 20), colour=colour))
    marked = frame.depth_mm > 0
    assert frame.intrinsics.unproject(frame.depth_mm)[marked][0] == pytest.approx((*expected_mm, 1000))
    assert frame.colour[marked].tolist() == [[255] * 3]


def test_the_zone_has_four_sides_and_no_ceiling():
    zone, level = Zone(left_mm=-300, right_mm=400, near_mm=500, far_mm=1200), Mounting()
    assert zone.holds(head_at(350, -900, 1100), level)
    for outside in [(-350, 0, 1000), (450, 0, 1000), (0, 0, 450), (0, 0, 1250)]:
        assert not zone.holds(head_at(*outside), level)


def test_the_zone_of_a_tilted_camera_is_measured_along_the_floor():
    tilted = Mounting(tilt_deg=30)
    assert tilted.levelled((0, 0, 1000)) == pytest.approx((0, 500, 866), abs=0.1)
    assert Zone(far_mm=900).holds(head_at(0, 0, 1000), tilted)
    assert not Zone(far_mm=900).holds(head_at(0, -200, 1000), tilted)
