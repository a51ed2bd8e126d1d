"""Doors of eight people measure their own stranger rate, with and without a fault that no training has."""

from dataclasses import replace

import numpy as np
import pytest

from transom_lab.simulator.faults import Faults
from transom_lab.simulator.person import Person
from transom_lab.simulator.physique import adult
from transom_lab.simulator.sensors import KINECT_V2
from transom_lab.simulator.shots import facing_camera
from transom_lab.training.views import Camera, Moment
from transom_server.recognition.evidence.look import Look
from transom_server.recognition.evidence.methods import method_named
from transom_server.recognition.evidence.naming import judge_stills
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.stranger_scores import StrangerScores, threshold
from transom_server.recognition.evidence.visit_evidence import Observation, VisitEvidence
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Face

DOORS, ENROLLED, VISITS = 5, 8, 2
METHOD = method_named("shape")


def people(model, invented):
    """Each one's look and visits, through a filter that makes up that share of every face alike."""
    rng, camera = np.random.default_rng(11), Camera(KINECT_V2, Faults())
    filters_own = adult(model, rng).identity

    def sitting(person):
        figure = person.dress(rng)
        poses = (facing_camera((0, 0, rng.uniform(650, 850)), *rng.normal(0, 10, 2)) for _ in range(3))
        faces = [admit(camera.crop(Moment(figure, pose, {}, 0, 0), rng)) for pose in poses]
        return [Observation.of(face) for face in faces if isinstance(face, Face)]

    found = []
    while len(found) < DOORS * ENROLLED:
        own = adult(model, rng)
        seen = replace(own, identity=(1 - invented) * own.identity + 2 * invented * filters_own)
        person = Person.draw(model, rng, seen)
        if all(sittings := [sitting(person) for _ in range(1 + VISITS)]):
            found.append(sittings)
    return found


def shares_named(crowd):
    """Of residents and of strangers, by the calibration's threshold and by each door's own."""
    named = np.zeros((2, 2))
    for door in range(DOORS):
        residents = {str(n): crowd[n] for n in range(door, len(crowd), DOORS)}
        looks = [
            Look.of(name, [one.face for one in look], METHOD.experts)
            for name, (look, *_) in residents.items()
        ]
        fixed, scores = Recogniser(METHOD, looks), StrangerScores()
        fixed.threshold = threshold(ENROLLED, fixed.stranger_rate)
        for _, *visits in residents.values():
            for visit in visits:
                if name := judge_stills(visit, fixed).person:
                    scores = scores.plus(fixed.as_stranger(VisitEvidence(*visit).shape, name))
        for row, judge in enumerate((fixed, fixed.checked_by(scores))):
            for number, (_, *visits) in enumerate(crowd):
                given = [judge_stills(visit, judge).person for visit in visits]
                is_stranger = str(number) not in residents
                named[row, int(is_stranger)] += (
                    sum(map(bool, given)) if is_stranger else given.count(str(number))
                )
    return named / (len(crowd) * VISITS) / (1, DOORS - 1)


@pytest.mark.usefixtures("ict_heads")
def test_a_door_whose_camera_makes_faces_alike_brings_its_rate_back(head_model):
    (_, before), (_, after) = shares_named(people(head_model, invented=0.55))
    assert before > 0.03
    assert after <= 2 / 320  # The rate of 1 in 1,000 seldom gives more in so many strangers' visits.


def test_a_door_with_a_good_camera_loses_at_most_three_points(head_model):
    (before, _), (after, strangers) = shares_named(people(head_model, invented=0))
    assert before > 0.8
    assert after >= before - 0.03
    assert strangers <= 1 / 320
