from dataclasses import replace

import numpy as np
import pytest

from tests.recorded import enrolment_faces, walk_faces
from transom_server.recognition.experts.shape import ShapeExpert
from transom_server.recognition.experts.traits import Measurement, frame_template, sureness

SHAPE = ShapeExpert()


def template(faces):
    return SHAPE.pool([SHAPE.describe(face) for face in faces])


def evidence(name, faces):
    return SHAPE.sameness(template(enrolment_faces(name)), template(faces))


def mirrored(face):
    flip = np.diag(np.float32([-1, 1, 1, 1]))
    return replace(
        face, points_mm=face.points_mm * flip.diagonal()[:3], T_face_camera=flip @ face.T_face_camera @ flip
    )


@pytest.mark.parametrize("name", ["sim-a", "sim-b", "sim-c"])
def test_a_near_frame_says_more_than_a_far_one(name):
    far, *_, near = walk_faces(name)
    assert evidence(name, [far]) < evidence(name, [near])


def test_a_mirrored_camera_matches_an_unmirrored_one():
    faces = walk_faces("sim-b")
    assert evidence("sim-b", map(mirrored, faces)) == pytest.approx(evidence("sim-b", faces), rel=0.2)


def test_a_frame_repeated_for_ever_counts_for_little_more_than_once():
    once = SHAPE.describe(walk_faces("sim-b")[0])
    matcher = SHAPE.fit([template(enrolment_faces("sim-b"))])
    assert matcher.scores(1000 * once) == pytest.approx(matcher.scores(8 * once), abs=0.01)


def test_what_a_frame_does_not_show_is_no_evidence():
    face = enrolment_faces("sim-a")[0]
    _, y, _ = face.points_mm.T
    without_eyes = replace(face, points_mm=face.points_mm[np.abs(y + 35) > 25])
    assert sureness(SHAPE.describe(without_eyes)) < 0.9 * sureness(SHAPE.describe(face))
    unseen = frame_template(np.ones((64, 1)), np.zeros(64))
    assert SHAPE.sameness(unseen, unseen) == pytest.approx(0, abs=0.1)


def test_a_profile_is_never_sure_of_any_trait():
    front = enrolment_faces("sim-a")[0]
    T_face_camera = front.T_face_camera.copy()
    T_face_camera[:3, 3] = (800, 0, -200)
    views = (front, replace(front, T_face_camera=T_face_camera))
    surest = [Measurement.of(SHAPE.describe(view), 0).noise.min() for view in views]
    assert surest[0] < 0.2 < 1 < surest[1]


def measuring(traits, noise=0.3):
    return frame_template(traits[:, None], np.full(len(traits), 1 / noise))


@pytest.mark.parametrize("shared", [0, 1, 2.5])
def test_people_do_not_pass_for_each_other_whatever_they_share(shared):
    rng = np.random.default_rng(0)
    people = rng.normal(0, shared, 64) + rng.normal(0, 1, (20, 64))
    look, *visits = (measuring(traits + rng.normal(0, 0.4, 64)) for traits in (people[0], *people))
    own, *others = (SHAPE.sameness(look, visit) for visit in visits)
    assert max(others) < 0 < np.log(1000) < own


def test_the_shortlist_of_a_large_gallery_holds_the_best_look():
    rng = np.random.default_rng(0)
    people, noises = rng.normal(0, 1, (5000, 64)), rng.uniform(0.1, 1.5, 5000)
    matcher = SHAPE.fit(
        [measuring(one + rng.normal(0, n**0.5, 64), n) for one, n in zip(people, noises, strict=True)]
    )
    for traits in people[:20]:
        probe = measuring(traits + rng.normal(0, 0.5, 64))
        assert matcher.scores(probe).argmax() in matcher.likeliest(probe, 16)
