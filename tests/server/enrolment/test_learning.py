"""Looks that keep up. Ada's face is `a`, and Bo's is `b`."""

from dataclasses import replace
from datetime import timedelta

import msgspec
import numpy as np
import pytest

from tests.galleries import library
from tests.recorded import enrolled, enrolment_faces
from tests.server.enrolment.badge_door import BadgeDoor, posed, seen
from transom_lab.change_trial import Change, Family, run_change_trial
from transom_protocol.errors import InputError
from transom_protocol.progress import unreported
from transom_server.operations import refreshing
from transom_server.operations.badge_watch import ANNOUNCE_EVERY
from transom_server.operations.enrolment import EnrolmentRequest
from transom_server.operations.refreshing import DISUSED, MOST_LEARNED, REFRESH_EVERY
from transom_server.recognition.evidence.methods import DEFAULT_METHOD, method_named
from transom_server.storage.consent import Consent
from transom_server.storage.gallery import Gallery
from transom_server.storage.looks import NewLook, insert_look

A_WEEK_ON = REFRESH_EVERY + timedelta(days=1)


def enrol(door, name, who, **options):
    enrolled(door.gallery, EnrolmentRequest("default", name, Consent.given("form 7"), **options), posed(who))


def learning_door(gallery):
    enrol(door := BadgeDoor(gallery), "Ada", "a")
    door.site.allow_learning("Ada", consent="form 7, box 2")
    return door


@pytest.fixture
def door(sqlite):
    return learning_door(sqlite)


def learned(door, name="Ada"):
    return [look for look in door.looks(name) if look.learned]


def test_nothing_is_learned_without_that_consent(door):
    enrol(door, "Bo", "b")
    door.badge("Bo", posed("b"))
    door.badge("Ada", posed("a"))
    assert (learned(door, "Bo"), [look.name for look in learned(door)]) == ([], ["learned at front"])


def test_it_is_one_bounded_look_beside_the_enrolled_one_refreshed_once_a_week(gallery):
    door, sizes = learning_door(gallery), []
    (first,) = door.looks("Ada")
    for _ in range(4):
        for _ in range(2):
            door.badge("Ada", enrolment_faces("sim-a")[:5])
        sizes.append([look.frames for look in learned(door)])
        door.at += A_WEEK_ON
        if len(sizes) == 1:
            assert door.actions("Ada").count("look_learned") == 1
    assert (door.looks("Ada")[0], sizes[0], sizes[-1]) == (first, [5], [15])


def test_the_recogniser_is_not_built_again_for_each_look(door):
    enrol(door, "Bo", "b")
    door.site.allow_learning("Bo", consent="form 8")
    door.badge("Ada", posed("a"))
    before, revision = door.recogniser(), door.gallery.revision()
    door.badge("Bo", posed("b"))
    assert (len(learned(door, "Bo")), before.looks, door.gallery.revision()) == (1, 3, revision)
    door.at += ANNOUNCE_EVERY
    door.watch.work()
    assert door.recogniser().looks == 4


def test_a_match_that_would_only_just_open_the_door_teaches_nothing(door, monkeypatch):
    monkeypatch.setattr(refreshing, "WIDE_MARGIN", 1000)
    door.badge("Ada", posed("a"))
    assert learned(door) == []


def test_nothing_is_learned_from_a_borrower_a_pair_or_a_face_that_a_twin_has_too(door):
    door.badge("Ada", seen("b"))
    door.badge("Ada", posed("a"), beside=seen("b")[:1])
    enrol(door, "Ida", "a", twin=True)
    door.badge("Ada", posed("a"))
    assert learned(door) == []


def test_a_learned_look_cannot_vouch_for_a_face_that_the_enrolled_one_would_refuse(door):
    wrong = NewLook.of(posed("b"), method_named(DEFAULT_METHOD).experts, "learned")
    with door.actor.changing(looks=True) as connection:
        focal_px = wrong.crops[0].intrinsics.fx
        insert_look(connection, door.gallery.people.named("Ada").id, replace(wrong, focal_px=focal_px))
    before = learned(door)
    door.at += A_WEEK_ON
    door.badge("Ada", posed("b"))
    assert learned(door) == before


def test_each_kind_of_camera_has_a_look_up_to_a_limit(door):
    def at_camera(step):
        """It has every pixel several times over."""
        return [replace(face, crop=finer(face.crop, step)) for face in posed("a")[:3]]

    def finer(crop, step):
        lens = crop.intrinsics
        centre = {axis: (getattr(lens, axis) + 0.5) * step - 0.5 for axis in ("cx", "cy")}
        lens = msgspec.structs.replace(lens, fx=lens.fx * step, fy=lens.fy * step, **centre)
        height, width = crop.depth_mm.shape
        rows, columns = (((np.arange(int(side * step)) + 0.5) / step).astype(int) for side in (height, width))
        return msgspec.structs.replace(
            crop, depth_mm=crop.depth_mm[rows][:, columns], intrinsics=lens, colour=None
        )

    for step in (1, 1.1, 1.2, 1.3):
        door.badge("Ada", at_camera(step))
    first = [look.focal_px for look in learned(door)]
    door.at += DISUSED + timedelta(days=1)
    door.badge("Ada", at_camera(1.3))
    assert len(first) == MOST_LEARNED
    assert [look.focal_px for look in learned(door)] == pytest.approx([*first[1:], 1.3 * first[0]])


def drop_an_enrolled_look(site):
    enrolled(site.gallery, EnrolmentRequest("hat", person_id=site.gallery.people.named("Ada").id), posed("a"))
    site.delete_look("Ada", "hat")


def merge(site):
    site.access.add_person("Augusta")
    site.merge("Ada", into="Augusta")


ENDS = {
    "deleted": lambda site: site.delete_look("Ada", "learned at front"),
    "ended": lambda site: site.end_learning("Ada"),
    "withdrawn": lambda site: site.withdraw_consent("Ada", "by letter"),
    "unvouched": drop_an_enrolled_look,
    "merged": merge,
    "kept": lambda _: None,
}


@pytest.mark.parametrize("end", ENDS)
def test_what_was_deleted_stays_deleted_through_a_restore(door, end, tmp_path):
    def state(site):
        (person,) = site.people()
        return [look.learned for look in person.looks], bool(person.learning)

    door.badge("Ada", posed("a"))
    door.site.back_up(tmp_path / "backup")
    ENDS[end](door.site)
    expected = [False, True] if end == "kept" else [False], end in ("deleted", "unvouched", "kept")
    assert state(door.site) == expected
    door.gallery.close()
    for file in door.gallery.folder.glob("gallery.sqlite3*"):
        file.unlink()
    with Gallery.open(door.gallery.folder) as again:
        library(again).restore(tmp_path / "backup")
        assert state(library(again)) == expected


def test_a_learned_look_does_not_stand_in_for_the_only_enrolled_one(door):
    door.badge("Ada", posed("a"))
    with pytest.raises(InputError, match="only look"):
        door.site.delete_look("Ada", "default")


@pytest.mark.parametrize("change", [Change.GROWTH, Change.BEARD])
def test_a_changing_face_is_followed_and_a_look_alike_with_the_badge_is_not(head_model, change, request):
    if change is Change.GROWTH:  # The stand-in's children are so alike that an enrolled look admits siblings.
        request.getfixturevalue("ict_heads")
    # A second look raises the threshold, which can cost a visit. With beards, the gain needs many.
    count = 10 if change is Change.BEARD else 2
    found = run_change_trial([Family(head_model, change, (27, n)) for n in range(count)], 4, unreported)
    early, late, sibling = (
        found[whose] for whose in ("holder, first half", "holder, second half", "sibling")
    )
    assert (sibling.visits, sibling.with_learning, sibling.learned_from) == (4 * count, 0, 0)
    assert early.learned_from > 0
    assert late.with_learning >= max(late.by_enrolled_look, late.visits / 2)
