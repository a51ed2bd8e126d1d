import numpy as np
import pytest

from transom_protocol.pose import HeadPose, transformed
from transom_server.recognition.gate.generic_face import generic_face
from transom_server.recognition.gate.icp import MOST_STEPS, align

T_MOVED_FACE = HeadPose((4, -5, 6), 7, -5, 4).T_camera_face


@pytest.fixture
def face_mm():
    surface = generic_face().surface
    return surface.points_mm[surface.trust > 0].astype(np.float32)


def worst_gap_mm(one, other, points_mm):
    return np.linalg.norm(transformed(one, points_mm) - transformed(other, points_mm), axis=1).max()


def test_a_known_transform_is_recovered_despite_noise_and_outliers(face_mm):
    rng = np.random.default_rng(0)
    noisy = face_mm + rng.normal(0, 1, face_mm.shape).astype(np.float32)
    noisy[:500, 2] -= 20  # A fringe.
    moved = transformed(T_MOVED_FACE, noisy)
    found = align(moved.T.copy(), generic_face().surface, np.eye(4))
    assert worst_gap_mm(found.T_target_source, np.linalg.inv(T_MOVED_FACE), moved) < 1
    assert 1 < found.steps < MOST_STEPS


def test_it_agrees_with_open3d(face_mm):
    open3d = pytest.importorskip("open3d")
    surface, moved = generic_face().surface, transformed(T_MOVED_FACE, face_mm)
    source, target = (
        open3d.geometry.PointCloud(open3d.utility.Vector3dVector(p)) for p in (moved, surface.points_mm)
    )
    target.normals = open3d.utility.Vector3dVector(surface.normals)
    registration = open3d.pipelines.registration
    theirs = registration.registration_icp(
        source, target, 28, np.eye(4), registration.TransformationEstimationPointToPlane()
    )
    assert (
        worst_gap_mm(align(moved.T.copy(), surface, np.eye(4)).T_target_source, theirs.transformation, moved)
        < 0.3
    )


def test_points_nowhere_near_the_surface_stay_put(face_mm):
    found = align(face_mm.T.copy() + 500, generic_face().surface, np.eye(4))
    assert found.T_target_source == pytest.approx(np.eye(4))
    assert (found.closest == -1).all()
