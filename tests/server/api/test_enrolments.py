"""Enrolment at a camera, whose faces are published here as the pipeline would."""

from itertools import cycle

import pytest

from tests.daemons import eventually
from tests.galleries import add, library
from tests.recorded import enrolment_faces
from transom_server.enrolment import posing
from transom_server.operations import sessions
from transom_server.operations.actor import Actor
from transom_server.operations.erasure import erase_person
from transom_server.recognition.gate.face import Admission
from transom_server.storage.schema import new_id


class Operator:
    def __init__(self, served):
        self.served, self.api, self.camera = served, served.admin, served.pair(new_id()).name
        self.faces = cycle(enrolment_faces("sim-a"))

    def start(self, **request):
        response = self.api.post(
            "/api/enrolments", json={"camera": self.camera, "consent": "form 7", **request}
        )
        if response.is_success:
            self.path = f"/api/enrolments/{response.json()['id']}"
        return response

    def show_a_face(self):
        self.served.server.admissions.publish(Admission(self.camera, 1, next(self.faces), False))
        return self.api.get(self.path).json()

    def pose(self):
        (offer,) = eventually(lambda: self.show_a_face()["offers"])
        self.api.post(f"{self.path}/confirm", json={"offer": offer["offer"]}).raise_for_status()
        eventually(lambda: self.show_a_face()["stage"] == "complete")

    def finish(self):
        return self.api.post(f"{self.path}/finish")

    @property
    def is_over(self):
        return not self.served.server.cameras.is_at_full_rate(self.camera)


@pytest.fixture
def operator(served, monkeypatch):
    monkeypatch.setattr(posing, "KEEP_EVERY_S", 0)
    monkeypatch.setattr(posing, "FACES_A_POSE", 1)
    return Operator(served)


def test_nothing_is_stored_until_it_is_finished_and_then_in_the_tokens_name(operator, served):
    operator.start(name="Ada")
    assert operator.finish().status_code == 422
    assert operator.start(name="Grace").status_code == 409
    operator.pose()
    assert (served.gallery.people.all(), operator.is_over) == ([], False)
    enrolled = operator.finish().json()
    assert (enrolled["person"]["name"], enrolled["look"]["missing_poses"]) == ("Ada", [])
    assert (
        served.gallery.audit.entries(enrolled["person"]["id"])[0].actor == served.gallery.tokens.all()[0].id
    )
    eventually(lambda: operator.is_over)


@pytest.mark.parametrize("end", ["cancelled", "LIMIT_S", "ABANDONED_AFTER_S"])
def test_one_that_is_cancelled_too_long_or_unattended_keeps_nothing(operator, served, monkeypatch, end):
    operator.start(name="Ada")
    operator.pose()
    if end == "cancelled":
        served.admin.delete(operator.path)
    else:
        monkeypatch.setattr(sessions, end, 0)
    eventually(lambda: served.admin.get(operator.path).status_code == 404 and operator.is_over)
    assert (operator.finish().status_code, served.gallery.people.all()) == (404, [])


def test_near_its_time_limit_it_is_complete_with_the_poses_so_far(operator, monkeypatch):
    monkeypatch.setattr(sessions, "ENDING_S", sessions.LIMIT_S)
    operator.faces = cycle(enrolment_faces("sim-a")[:1])
    operator.start(name="Ada")
    operator.pose()
    assert operator.finish().json()["look"]["missing_poses"] == ["left", "right", "up", "down"]


def test_one_that_is_left_unattended_gives_its_camera_up_to_the_next(operator, served, monkeypatch):
    operator.start(name="Ada")
    first = operator.path
    monkeypatch.setattr(sessions, "YIELDS_AFTER_S", 0)
    assert operator.start(name="Grace").status_code == 201
    assert served.admin.get(first).status_code == 404


def test_finishing_again_gives_the_same_answer_until_they_are_erased(operator, served):
    operator.start(name="Ada")
    operator.pose()
    enrolled = operator.finish().json()
    assert operator.finish().json() == enrolled
    erase_person(Actor(served.gallery), enrolled["person"]["id"])
    assert operator.finish().status_code == 404


def test_someone_erased_while_posing_for_another_look_does_not_come_back(operator, served):
    ada = add(served.gallery, "Ada")
    operator.start(person_id=ada.id, look="hat")
    operator.pose()
    erase_person(Actor(served.gallery), ada.id)
    assert (operator.finish().status_code, served.gallery.people.all()) == (404, [])


def test_what_would_fail_at_the_end_is_refused_at_the_start(operator, served):
    ada = add(served.gallery, "Ada")
    applications = [
        {"name": "ada"},
        {"name": " "},
        {},
        {"name": "B", "person_id": ada.id},
        {"name": "B", "look": ""},
    ]
    assert [operator.start(**each).status_code for each in applications] == [409, 422, 422, 422, 422]
    assert operator.start(name="B", camera="nowhere").status_code == 404
    library(served.gallery).cameras.revoke(operator.camera)
    assert "revoked" in operator.start(name="B").json()["detail"]
