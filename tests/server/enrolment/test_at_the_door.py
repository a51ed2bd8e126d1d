"""Enrolling with a badge. Ada's face is `a`, and Bo's is `b`."""

import zipfile
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import func, select, update

from tests.galleries import all_bytes, library
from tests.recorded import enrolled, enrolment_frames
from tests.server.enrolment.badge_door import BadgeDoor, posed, seen
from transom_lab.population import WINDOW_MM, Population, faces_in
from transom_lab.simulator.walks import film, walk_up
from transom_protocol.codec import encode_crop
from transom_protocol.errors import InputError
from transom_server.operations.door_enrolment import approve
from transom_server.operations.enrolment import EnrolmentRequest
from transom_server.operations.housekeeping import keep_house
from transom_server.recognition.evidence.naming import judge_stills
from transom_server.recognition.gate.face import Reason, Refusal
from transom_server.settings import PrivacySettings
from transom_server.storage.consent import Consent
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import invitations, invited_visits, now
from transom_server.storage.upgrade import COPY_PREFIX, copies_before_upgrades, copy_sqlite


@pytest.fixture
def door(sqlite):
    return BadgeDoor(sqlite)


def kept(door):
    return door.gallery.database.values(select(func.count()).select_from(invited_visits))[0]


def named(door, faces):
    return door.gallery.people.names().get(judge_stills(faces, door.recogniser()).person)


def enrol_bo(door):
    enrolled(door.gallery, EnrolmentRequest("default", "Bo", Consent.given("form 8")), posed("b"))


def test_twenty_people_enrol_by_their_badges_and_neither_borrower_does(door, head_model):
    population, names = Population(head_model, seed=27), [f"person {number}" for number in range(20)]
    people = [population.person(number) for number in range(22)]

    def walk(number, day):
        rng = np.random.default_rng([27, number, day])
        figure, (sensor, _) = people[number].dress(rng), population.cameras_of(0)
        return faces_in(film(figure, walk_up(rng, 8)[-4:], sensor, rng, reach_mm=WINDOW_MM))

    door.invite(*names)
    borrowers = {(0, 3): 20, (1, 3): 20, (1, 11): 21}  # One comes first and comes again; one comes between.
    for day in range(20):
        door.at += timedelta(days=1)
        for number, name in enumerate(names):
            if not door.looks(name):
                door.badge(name, walk(borrowers.get((day, number), number), day))

    assert (door.site.invitations.all(), kept(door)) == ([], 0)
    for number, name in enumerate(names):
        assert next(filter(None, (named(door, walk(number, day)) for day in range(20, 23))), None) == name
    assert {named(door, walk(number, day)) for number in (20, 21) for day in (0, 1, 20)} == {None}


def test_three_days_enrol_under_the_recorded_consent_and_one_day_does_not(gallery):
    door = BadgeDoor(gallery)
    door.invite("Ada")
    door.site.access.amend_person("Ada", badge_only=True)
    for _ in range(3):
        door.badge("Ada", seen("a"))
    door.days("Ada", seen("a"))
    assert (door.invitation("Ada").days_seen, kept(door), named(door, posed("a"))) == (2, 2, None)
    door.days("Ada", seen("a"))
    ada = gallery.people.named("Ada")
    assert (ada.consent.text, ada.badge_only, named(door, posed("a"))) == ("form of Ada", False, "Ada")
    assert (door.invitation("Ada"), kept(door)) == (None, 0)
    assert "enrolled_at_door" in door.actions("Ada")


def test_a_second_face_deletes_both_and_the_next_must_lead_them_by_three_days(door):
    door.invite("Ada")
    door.days("Ada", seen("b"), seen("b"))
    door.days("Ada", seen("a"))
    assert (kept(door), door.invitation("Ada").days_needed) == (0, 6)
    door.days("Ada", *[seen("b")] * 3)
    assert (door.looks("Ada"), door.invitation("Ada").days_seen) == ((), 3)


def test_an_enrolled_borrower_counts_for_nothing_even_once_their_consent_has_ended(door):
    enrol_bo(door)
    door.invite("Ada")
    door.days("Ada", seen("a"), seen("b"))
    door.site.withdraw_consent("Bo", "by letter")
    door.days("Ada", posed("b"))
    invitation = door.invitation("Ada")
    assert (invitation.days_seen, invitation.days_needed, invitation.setback) == (1, 3, "enrolled_face")


def test_a_face_that_comes_with_two_badges_is_kept_under_neither(door):
    door.invite("Ada", "Bo")
    door.days("Ada", seen("b"), seen("b"))
    door.days("Bo", posed("b"))
    assert kept(door) == 0
    assert [door.invitation(name).days_needed for name in ("Ada", "Bo")] == [5, 4]


def test_a_borrower_who_is_enrolled_in_the_meantime_is_not_approved(door):
    door.invite("Ada", days=1, approval=True)
    for _ in range(3):
        door.badge("Ada", seen("b"))
    enrol_bo(door)
    with pytest.raises(InputError, match="deleted: they match 'Bo'"):
        door.site.invitations.approve("Ada")
    assert (door.looks("Ada"), kept(door)) == ((), 0)


def test_no_face_is_kept_unless_it_alone_came_with_an_invited_badge_at_a_reader(door):
    door.invite("Ada")
    door.site.access.add_person("Bo")
    door.site.invitations.record_consent("Bo", consent="form 8")
    door.badge("Bo", seen("b"))
    for other in (seen("b")[0], Refusal(Reason.TURNED_AWAY)):
        door.badge("Ada", seen("a"), beside=[other])
    assert door.invitation("Ada").setback == "not_alone"
    for unusable in (
        {"replayed": True},
        {"badge": "api"},
        {"late": True},
        {"allowed": False, "access": "suspended"},
    ):
        door.badge("Ada", seen("a"), **unusable)
    door.badge("Ada", seen("a")[:2])
    door.badge("Ada", [*seen("a"), *[Refusal(Reason.FLAT)] * 4])
    door.badge("Ada", [*posed("a"), *posed("b")])
    assert (kept(door), door.invitation("Ada").setback) == (0, "poor_view")
    door.badge("Ada", seen("a"), beside=[Refusal(Reason.TOO_FAR)], allowed=False, access="not_enrolled")
    assert (kept(door), door.invitation("Ada").setback) == (1, None)


def test_approval_is_of_the_faces_that_were_shown(door):
    door.invite("Ada", days=1, approval=True)
    door.badge("Ada", seen("b"))
    shown = door.invitation("Ada").visits[0].id
    with pytest.raises(InputError, match="does not await approval"):
        door.site.invitations.approve("Ada")
    door.site.invitations.reject("Ada")
    for _ in range(4):
        door.badge("Ada", seen("a"))
    ada = door.invitation("Ada")
    assert (ada.state, len(ada.visits), door.looks("Ada")) == ("awaits_approval", 3, ())
    with pytest.raises(InputError, match="other faces"):
        approve(door.actor, ada.person_id, door.recogniser(), shown)
    door.site.invitations.approve("Ada")
    assert named(door, posed("a")) == "Ada"


def lapse(site):
    with site.gallery.database.writing() as connection:
        connection.execute(update(invitations).values(ends_at=now()))
    keep_house(site._actor, PrivacySettings())


def merge(site):
    site.enroll("Augusta", enrolment_frames("sim-c")[:1], consent="form 9")
    site.merge("Augusta", into="Ada")


ENDS = {
    "ended": lambda site: site.invitations.end("Ada"),
    "lapsed": lapse,
    "consent withdrawn": lambda site: site.invitations.withdraw_consent("Ada"),
    "withdrawn": lambda site: site.withdraw_consent("Ada", "by letter"),
    "erased": lambda site: site.forget("Ada"),
    "enrolled": lambda site: site.enroll("Ada", enrolment_frames("sim-c")[:1]),
    "merged": merge,
}


def face_kept_through_an_upgrade(door):
    """Returns bytes of its crops."""
    door.invite("Ada")
    door.badge("Ada", seen("a"))
    crops = door.gallery.invitations.crops(door.invitation("Ada").visits[0].id)
    traces = [encode_crop(crop)[200:216] for crop in crops]
    with door.gallery.database.reading() as connection:
        copy = door.gallery.folder / f"{COPY_PREFIX}0012.sqlite3"
        copy_sqlite(connection.connection.driver_connection, copy)
    assert any(trace in copy.read_bytes() for trace in traces)
    return traces


@pytest.mark.parametrize(
    "delete",
    [lambda door: door.site.invitations.reject("Ada"), lambda door: door.badge("Ada", seen("b"))],
    ids=["rejected", "disagreed"],
)
def test_faces_that_are_deleted_during_an_invitation_leave_no_copy(door, delete):
    traces = face_kept_through_an_upgrade(door)
    door.invite("Bo")
    door.site.invitations.end("Bo")
    assert copies_before_upgrades(door.gallery.folder)
    delete(door)
    door.gallery.database.empty_journal()
    assert not any(trace in all_bytes(door.gallery.folder) for trace in traces)


@pytest.mark.parametrize("end", ENDS)
def test_its_faces_end_with_an_invitation_and_no_restore_brings_either_back(door, end, tmp_path):
    traces = face_kept_through_an_upgrade(door)
    door.site.back_up(backup := tmp_path / "backup")
    ENDS[end](door.site)
    door.gallery.database.empty_journal()
    stored = all_bytes(door.gallery.folder) + backup.read_bytes()
    assert not any(trace in stored for trace in traces)

    door.gallery.close()
    for file in door.gallery.folder.glob("gallery.sqlite3*"):
        file.unlink()
    with Gallery.open(door.gallery.folder) as again:
        library(again).restore(backup)
        states = [one.state for one in again.invitations.all()]
    assert states == ["not_invited"] * (end in ("ended", "lapsed"))


def test_an_invitation_is_exported_and_restored(door, gallery, tmp_path):
    door.invite("Ada", days=5, approval=True)
    door.badge("Ada", seen("a"))
    door.site.export("Ada", tmp_path / "ada.zip")
    with zipfile.ZipFile(tmp_path / "ada.zip") as export:
        assert b"form of Ada" in export.read("person.json")
        assert sum(name.endswith("face_depth.png") for name in export.namelist()) == len(seen("a"))
    door.site.back_up(tmp_path / "backup")
    library(gallery).restore(tmp_path / "backup")
    assert gallery.invitations.all() == [replace(door.invitation("Ada"), visits=(), days_seen=0)]


def test_visits_that_another_release_described_still_count(door):
    door.invite("Ada")
    door.days("Ada", seen("a"))
    with door.gallery.database.writing() as connection:
        connection.execute(update(invited_visits).values(version="old", width=1, floats=bytes(4)))
    door.days("Ada", seen("a"))
    assert door.invitation("Ada").days_seen == 2


def test_only_those_with_a_consent_and_no_face_are_invited_and_no_longer_than_it_lasts(door):
    site = door.site
    for name in ("Ada", "Cy", "Di"):
        site.access.add_person(name)
    enrol_bo(door)
    ends = site.invitations.record_consent("Ada", consent="form 7", expires="2d").consent.expires_at
    site.invitations.record_consent("Cy", consent="form 9")
    site.access.suspend("Cy", "on leave")
    for other, why in (("Bo", "enrolled already"), ("Cy", "suspended"), ("Di", "no consent")):
        with pytest.raises(InputError, match=why):
            site.invitations.invite("Ada", other)
    for terms in ({"days": 0}, {"until": "2y"}, {"until": "2001-01-01"}):
        with pytest.raises(InputError, match="an invitation"):
            site.invitations.invite("Ada", **terms)
    assert [(one.name, one.ends_at) for one in site.invitations.invite_all()] == [("Ada", ends)]
    assert site.invitations.invite_all() == []
