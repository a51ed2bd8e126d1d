"""Masks, children, sunlight and fists, from the frame to the visit's outcome."""

from dataclasses import replace

import numpy as np
import pytest

from transom.detection import Detector
from transom_lab.simulator import props
from transom_lab.simulator.person import Person
from transom_lab.simulator.sensors import KINECT_V1, KINECT_V2, REALSENSE, in_sunlight
from transom_lab.simulator.shots import capture, facing_camera
from transom_protocol.errors import InputError
from transom_protocol.pose import HeadPose
from transom_server.enrolment.selection import select_faces
from transom_server.recognition.evidence.decision import Outcome
from transom_server.recognition.evidence.look import Look
from transom_server.recognition.evidence.methods import method_named
from transom_server.recognition.evidence.naming import judge_stills
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.gate.cover import above_cover
from transom_server.recognition.gate.face import Face, Reason

SENSORS = (KINECT_V1, KINECT_V2, REALSENSE)
NOSE_MM = (0, 0, 750)


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def figures(head_model, rng):
    return [Person.draw(head_model, rng).dress(rng) for _ in range(20)]


def frames_of(figure, rng):
    poses = [facing_camera(NOSE_MM, yaw) for yaw in (-12, 0, 12)]
    return [
        capture(figure.posed(pose, {}), sensor, rng, around_mm=NOSE_MM)
        for pose, sensor in zip(poses, SENSORS, strict=True)
    ]


def faces_of(figure, detector, rng):
    return [face for frame in frames_of(figure, rng) for face in detector.faces(frame)]


def test_what_a_mask_covers_counts_as_unseen(figures, detector, rng):
    bare = [face for figure in figures for face in faces_of(figure, detector, rng)]
    masked = [face for figure in figures for face in faces_of(figure.masked(rng), detector, rng)]
    covered = [face for face in masked if face.covered]
    assert sum(not face.covered for face in bare) >= 55  # Of 60.
    assert len(covered) >= 0.8 * len(masked) > 27
    assert all(above_cover(face.points_mm).all() for face in covered)


def test_a_masked_face_is_not_enrolled_and_a_masked_stranger_is_obscured(figures, detector, rng):
    method = method_named("fused")
    resident = Recogniser(method, [Look.of("resident", faces_of(figures[0], detector, rng), method.experts)])
    for figure in figures[1:4]:
        seen = [*filter(None, map(detector.nearest, frames_of(figure.masked(rng), rng)))]
        decision = judge_stills(seen, resident)
        assert (decision.outcome, decision.reason) == (Outcome.UNKNOWN, "obscured")
        with pytest.raises(InputError, match="take off any mask"):
            select_faces([face for face in seen if isinstance(face, Face)])


def test_a_small_face_is_found_and_enlarged(figures, detector, rng):
    grown, small = (
        [
            face.enlargement
            for figure in figures
            for face in faces_of(replace(figure, size=size), detector, rng)
        ]
        for size in (1, 0.78)
    )
    assert len(small) >= 50  # Of 60.
    assert np.quantile(grown, 0.9) < 1.05 < 1.1 < np.median(small) < 0.95 / 0.78 + 0.05


@pytest.mark.usefixtures("ict_heads")
def test_a_frontal_face_full_of_holes_is_never_turned_away(figures, detector, rng):
    frames = [frame for figure in figures for frame in frames_of(figure, rng)]
    seen = [detector.nearest(replace(f, depth_mm=in_sunlight(f.depth_mm, rng, 0.5))) for f in frames]
    assert sum(one is not None for one in seen) >= 47  # Of 60.
    assert all(isinstance(one, Face) or one.reason is not Reason.TURNED_AWAY for one in filter(None, seen))


@pytest.mark.usefixtures("ict_heads")
def test_a_head_on_its_crown_is_no_face(figures, detector, rng):
    frames = [frame for figure in figures for frame in frames_of(figure, rng)]
    assert not [f for frame in frames for f in detector.faces(replace(frame, depth_mm=frame.depth_mm[::-1]))]


def test_a_fist_and_sleeve_near_the_camera_are_no_face(detector, rng):
    for sensor in SENSORS * 15:
        arm = HeadPose((0, 0, rng.uniform(420, 700)), *rng.normal(0, 50, 3).tolist())
        frame = capture(
            [props.sleeved_hand(rng).moved(arm.T_camera_face)], sensor, rng, around_mm=arm.nose_mm
        )
        assert not detector.faces(frame)
