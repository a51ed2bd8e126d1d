import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from transom_protocol.camera import Intrinsics
from transom_protocol.pose import HeadPose, line_of_sight, rotation

FORWARD, CROWN = np.array([0, 0, -1]), np.array([0, -1, 0])


def test_angles_mean_what_the_docs_say():
    assert rotation(90, 0, 0) @ FORWARD == pytest.approx([1, 0, 0])
    assert rotation(0, 90, 0) @ FORWARD == pytest.approx([0, -1, 0])
    assert rotation(0, 0, 90) @ CROWN == pytest.approx([1, 0, 0])


@given(st.floats(-179, 179), st.floats(-85, 85), st.floats(-179, 179))
def test_a_pose_survives_its_transform(yaw, pitch, roll):
    pose = HeadPose.from_transform(HeadPose((1, 2, 3), yaw, pitch, roll).T_camera_face)
    assert (*pose.nose_mm, pose.yaw, pose.pitch, pose.roll) == pytest.approx(
        (1, 2, 3, yaw, pitch, roll), abs=1e-6
    )


def test_the_line_of_sight_passes_through_its_point():
    assert line_of_sight((300, -400, 1200)) @ (0, 0, 1300) == pytest.approx([300, -400, 1200])


def test_a_window_sees_the_same_points_as_the_whole_image():
    camera, depth_mm = Intrinsics(500, 480, 30.5, 20.5), np.full((40, 60), 900, np.uint16)
    points = camera.window(10, 5).unproject(depth_mm[5:, 10:])
    assert points == pytest.approx(camera.unproject(depth_mm)[5:, 10:])
    assert camera.project(points[0, 0]) == pytest.approx([10, 5], abs=1e-3)
