"""Every attack carries the victim's own enrolment picture, pixel for pixel: no real print is as good."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.optimize import brentq

from tests.pictures import installed_model, picture_of, seen_as
from tests.recorded import detector, enrolment_faces, recogniser, walk_faces, walk_frames
from transom_lab.demo_recordings import ENROLLED
from transom_lab.simulator.props import picture
from transom_lab.simulator.raster import render
from transom_lab.simulator.sensors import KINECT_V1
from transom_protocol.pose import HeadPose
from transom_server.recognition.evidence.decision import Outcome
from transom_server.recognition.evidence.look import Look
from transom_server.recognition.evidence.methods import SHAPE, method_named
from transom_server.recognition.evidence.naming import judge_stills
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit import Visit
from transom_server.recognition.evidence.visit_evidence import Observation

VICTIM = "sim-a"


@cache
def attacker():
    """The last frames of a stranger's walk, each with its face."""
    return [(frame, detector().faces(frame)[0]) for frame in walk_frames("stranger")[-4:]]


def held_up(sheet, in_front_mm):
    """What the gate makes of each frame in which the attacker holds a sheet before their face."""
    rng, answers = np.random.default_rng(0), []
    for frame, face in attacker():
        x, y, z = np.multiply(face.nose_mm, 1 - in_front_mm / face.nose_mm[2]).tolist()
        T_camera_sheet = HeadPose((x, y, z), *rng.normal(0, 4, 3).tolist()).T_camera_face
        view = render([sheet.moved(T_camera_sheet)], frame.intrinsics, frame.depth_mm.shape)
        covered = (view.depth_mm > 0) & ((frame.depth_mm == 0) | (view.depth_mm < frame.depth_mm))
        depth_mm = np.where(covered, KINECT_V1.measure(view, rng), frame.depth_mm)
        colour = np.where(covered[..., None], picture_of(VICTIM, frame, (x, y, z)), frame.colour)
        answers.append(detector().nearest(replace(frame, depth_mm=depth_mm, colour=colour)))
    return [answer for answer in answers if answer]


def outcomes(answers):
    """Live, and as stills."""
    visit = Visit()
    live = [visit.observe(answer, number / 12, recogniser()) for number, answer in enumerate(answers)]
    decisions = (*live, visit.close(recogniser()), judge_stills(answers, recogniser()))
    return {(decision.outcome, decision.person) for decision in decisions if decision}


def test_the_real_person_is_recognised():
    assert outcomes(walk_faces(VICTIM)) == {(Outcome.RECOGNIZED, VICTIM)}


@pytest.mark.parametrize(
    ("sheet", "in_front_mm"),
    [
        pytest.param(picture(), 200, id="flat print"),
        pytest.param(picture(95), 200, id="bent print"),
        pytest.param(picture(size_mm=(170, 240)), 150, id="screen"),
        pytest.param(picture(cut_out=True), 200, id="head-shaped cut-out"),
        pytest.param(picture(120, cut_out=True), 200, id="bent cut-out"),
        pytest.param(picture(85, size_mm=(190, 220)), 3, id="print held over a real face"),
    ],
)
def test_a_picture_is_a_spoof(sheet, in_front_mm):
    assert outcomes(held_up(sheet, in_front_mm)) == {(Outcome.SPOOF, None)}


def test_a_print_with_a_real_nose_through_it_names_no_one():
    found = outcomes(held_up(picture(85, size_mm=(190, 220)), -18))
    assert {person for _, person in found} == {None}


def test_the_victims_picture_on_another_shape_names_no_one():
    painted = [seen_as(frame, face, picture_of(VICTIM, frame, face.nose_mm)) for frame, face in attacker()]
    assert outcomes(painted) == {(Outcome.UNKNOWN, None)}


def test_the_victims_own_picture_on_a_similar_shape_names_no_one():
    """The shape is a stranger's, moved towards the victim's until it is as likely theirs as anyone's."""
    method = method_named("fused", installed_model())
    looks = [Look.of(name, enrolment_faces(name), method.experts) for name in ENROLLED]
    judge = Recogniser(method, looks)
    judge.threshold = -20  # As if the pictures said as much as they can in a large gallery.
    pictures = [Observation.of(face) for face in enrolment_faces(VICTIM)[:3]]
    strangers = SHAPE.pool([SHAPE.describe(face) for _, face in attacker()])

    def shapes_at(share):
        shapes = [picture.shape.copy() for picture in pictures]
        for shape in shapes:
            shape[:, 3] = share * shape[:, 3] + (1 - share) * shape[:, 0] * strangers[:, 3] / strangers[:, 0]
        return shapes

    def with_shape_evidence(nats):
        victim = SHAPE.fit([looks[ENROLLED.index(VICTIM)].templates["shape"]])
        anyone = victim.model.against_anyone()
        share = brentq(lambda at: anyone.evidence(victim.pairs(SHAPE.pool(shapes_at(at))))[0] - nats, 0, 1)
        return judge_stills(map(Observation, (picture.face for picture in pictures), shapes_at(share)), judge)

    similar = [with_shape_evidence(nats) for nats in (0, 2.25)]
    assert any(one.candidates[0].score > one.threshold for one in similar)
    assert {(one.person, one.reason) for one in similar} == {(None, "experts_disagree")}
