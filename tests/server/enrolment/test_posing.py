from dataclasses import replace

import pytest

from tests.recorded import enrolment_faces
from transom_protocol.errors import InputError
from transom_server.enrolment.posing import FACES_A_POSE, FACES_IN_VAIN, GONE_AFTER_S, PROMPTS, Posing, Stage
from transom_server.enrolment.selection import POSES, pose_name
from transom_server.recognition.gate.face import Admission, Reason, Refusal


class Scene:
    def __init__(self):
        self.posing, self.time_s = Posing(), 0.0
        self.ada, self.other = enrolment_faces("sim-a"), enrolment_faces("sim-b")

    def show(self, track, *admitted, every_s=0.2):
        for one in admitted:
            self.time_s += every_s
            self.posing.see(Admission("door", track, one, False), self.time_s)
        return self.posing.guidance(self.time_s)

    def confirm(self, track, face):
        offers = self.show(track, face).offers
        self.posing.confirm(next(number for number, seen in offers.items() if seen.track == track))


@pytest.fixture
def scene():
    return Scene()


def test_a_masked_face_is_not_offered_but_advised(scene):
    guidance = scene.show(1, replace(scene.ada[0], covered=True))
    assert (guidance.prompt, guidance.offers) == ("Uncover your face", {})


def test_it_prompts_for_each_pose_in_turn_once_a_face_is_confirmed(scene):
    assert (scene.show(1, *scene.ada).stage, scene.posing.faces) == (Stage.CHOOSING, [])
    scene.confirm(1, scene.ada[0])
    in_pose = {pose_name(face): face for face in scene.ada}
    told = [scene.show(1, in_pose[pose]) for pose in POSES for _ in range(FACES_A_POSE)]
    assert list(dict.fromkeys(guidance.prompt for guidance in told))[:-1] == [PROMPTS[pose] for pose in POSES]
    assert (told[-1].stage, set(told[-1].covered.values())) == (Stage.COMPLETE, {1})


def test_a_pose_that_does_not_come_is_passed_over_and_named(scene):
    scene.confirm(1, scene.ada[0])
    in_pose = {pose_name(face): face for face in scene.ada}
    scene.show(1, *(in_pose[pose] for pose in ("front", "left", "right") for _ in range(FACES_A_POSE)))
    assert scene.show(1, *[in_pose["front"]] * (FACES_IN_VAIN - 1)).prompt == PROMPTS["up"]
    assert scene.show(1, in_pose["front"]).prompt == PROMPTS["down"]
    guidance = scene.show(1, *[in_pose["down"]] * FACES_A_POSE)
    assert (guidance.stage, guidance.prompt) == (Stage.COMPLETE, "That will do. Missing poses: up")


def test_when_time_runs_out_one_covered_pose_will_do_and_less_will_not(scene):
    scene.confirm(1, scene.ada[0])
    scene.show(1, *[scene.ada[0]] * (FACES_A_POSE - 1))
    assert scene.posing.guidance(scene.time_s, is_ending=True).stage is Stage.POSING
    scene.show(1, scene.ada[0])
    assert scene.posing.guidance(scene.time_s + 200, is_ending=True).stage is Stage.COMPLETE


def test_a_burst_of_frames_does_not_cover_a_pose(scene):
    scene.confirm(1, scene.ada[0])
    assert scene.show(1, *[scene.ada[0]] * FACES_A_POSE, every_s=1 / 30).covered["front"] == 1 / FACES_A_POSE


def test_neither_another_track_nor_another_face_on_the_track_is_kept(scene):
    scene.confirm(1, scene.ada[0])
    scene.show(2, *scene.ada[:2])
    assert scene.show(1, *scene.other).prompt == "Only the confirmed person, please"
    assert scene.posing.faces == []


def test_it_locks_to_the_face_that_was_shown_not_to_whoever_came_next(scene):
    (offer,) = scene.show(1, scene.ada[0]).offers
    scene.show(1, scene.other[0])
    scene.posing.confirm(offer)
    scene.show(1, scene.other[1], scene.ada[1])
    assert scene.posing.faces == [scene.ada[1]]


def test_after_a_lost_track_only_the_same_face_can_be_confirmed(scene):
    scene.confirm(1, scene.ada[0])
    scene.show(1, scene.ada[0])
    scene.time_s += GONE_AFTER_S
    with pytest.raises(InputError, match="not the face confirmed before"):
        scene.confirm(2, scene.other[0])
    scene.confirm(3, scene.ada[1])
    scene.show(3, scene.ada[1])
    assert scene.posing.faces == scene.ada[:2]


def test_the_gates_advice_outranks_the_prompt_and_a_refusal_is_not_on_offer(scene):
    assert scene.show(1).prompt == "Stand in front of the camera"
    guidance = scene.show(1, Refusal(Reason.TOO_FAR))
    assert (guidance.prompt, guidance.offers) == ("Step closer", {})
    with pytest.raises(InputError, match="not on offer"):
        scene.posing.confirm(1)
    scene.confirm(1, scene.ada[0])
    assert scene.show(1, Refusal(Reason.TOO_CLOSE)).prompt == "Step back"
