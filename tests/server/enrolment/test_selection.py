from dataclasses import replace
from types import SimpleNamespace

import pytest
from msgspec import structs

from tests.recorded import enrolment_faces, walk_faces
from transom_lab.demo_recordings import ENROLLED
from transom_protocol.errors import InputError
from transom_protocol.pose import HeadPose
from transom_server.enrolment.selection import (
    KEPT_FACES,
    MOST_COMPARED,
    POSES,
    FaceSample,
    pose_name,
    same_person,
    select_faces,
)
from transom_server.recognition.gate.admission import admit


def test_the_prompted_poses_are_told_apart():
    assert tuple(pose_name(face) for face in enrolment_faces("sim-a")[::2]) == POSES


def test_missing_poses_are_named():
    assert select_faces(enrolment_faces("sim-a")[:6]).missing_poses == ("up", "down")


def test_a_long_stare_does_not_crowd_out_the_other_poses():
    faces = enrolment_faces("sim-b")
    selection = select_faces([*faces[:2] * 20, *faces[2::2]])
    assert (len(selection.faces), selection.missing_poses) == (KEPT_FACES, ())


@pytest.mark.parametrize("intruding", [1, 5])
def test_frames_of_two_people_are_refused(intruding):
    with pytest.raises(InputError, match="more than one person"):
        select_faces([*enrolment_faces("sim-a"), *enrolment_faces("sim-b")[:intruding]])


def test_a_turned_frame_of_someone_else_is_not_kept():
    def turned(face):
        return replace(face, crop=structs.replace(face.crop, pose=structs.replace(face.crop.pose, yaw=46)))

    own, other = (turned(enrolment_faces(name)[2]) for name in ("sim-a", "sim-b"))
    kept = select_faces([*enrolment_faces("sim-a"), own, other]).faces
    assert (own in kept, other in kept) == (True, False)


def test_one_person_on_two_days_and_cameras_is_one_person():
    assert select_faces([*enrolment_faces("sim-b"), *walk_faces("sim-b")]).faces
    assert same_person(enrolment_faces("sim-b"), walk_faces("sim-b"))
    assert not same_person(enrolment_faces("sim-b"), walk_faces("sim-b"), odds=1e30)
    assert not same_person(enrolment_faces("sim-b"), walk_faces("sim-c"))


def test_a_long_stream_is_held_as_an_even_sample_with_its_best_face():
    sample, pose = FaceSample(), HeadPose((0, 0, 800))
    for number in range(1000):
        sample.add(SimpleNamespace(number=number, pose=pose, quality=0.9 if number == 333 else 0.5))
        assert len(sample.faces) < MOST_COMPARED
    held = {face.number for face in sample.faces}
    assert (sample.seen, {333, *range(0, 1000, 8)} - held) == (1000, set())


@pytest.mark.parametrize("who", ENROLLED)
def test_copies_of_a_few_frames_are_not_two_people(who):
    front = [face for face in enrolment_faces(who) if pose_name(face) == "front"]
    assert select_faces([admit(face.crop) for face in front * 6]).kept
