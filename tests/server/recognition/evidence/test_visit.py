from dataclasses import replace
from functools import cache
from itertools import cycle, islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pictures import with_window
from tests.recorded import enrolment_faces, look_of, recogniser, walk_faces
from transom_lab.demo_recordings import ENROLLED
from transom_server.recognition.evidence.decision import Outcome
from transom_server.recognition.evidence.methods import method_named
from transom_server.recognition.evidence.naming import judge_stills
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit import SETTLED_FACES, Visit
from transom_server.recognition.evidence.visit_evidence import LEAST_FACES, Observation, VisitEvidence
from transom_server.recognition.evidence.vote import LONGEST_TRAIL
from transom_server.recognition.gate.face import Reason, Refusal


def decisions(crops, judge=None, fps=30):
    visit, judge = Visit(), judge or recogniser()
    announced = [visit.observe(crop, number / fps, judge) for number, crop in enumerate(crops)]
    return [decision for decision in (*announced, visit.close(judge)) if decision]


def turned(face):
    T_face_camera = face.T_face_camera.copy()
    T_face_camera[:3, 3] = (0, -600, -600)
    return replace(face, T_face_camera=T_face_camera)


@cache
def some_looks():
    """Of six people. Two have a second look, and one look has no regions."""
    faces = [face for name in (*ENROLLED, "stranger") for face in walk_faces(name)[-2:]]
    return [look_of(str(n % 6), [face], "fused" if n else "shape") for n, face in enumerate(faces)]


def names(crops, judge=None):
    return [decision.person for decision in decisions(crops, judge)]


@pytest.mark.parametrize("method", ["fused", "shape"])
def test_the_enrolled_are_named_once_and_a_stranger_is_not(method):
    assert [names(walk_faces(name), recogniser(method)) for name in (*ENROLLED, "stranger")] == [
        ["sim-a"],
        ["sim-b"],
        ["sim-c"],
        [None],
    ]


@pytest.mark.parametrize("method", ["single", "experts"])
def test_the_papers_methods_rank_by_vote_share_and_do_not_name_a_stranger(method):
    known, stranger = (judge_stills(walk_faces(name), recogniser(method)) for name in ("sim-a", "stranger"))
    assert (known.person, stranger.outcome) == ("sim-a", Outcome.UNKNOWN)
    assert sum(candidate.score for candidate in stranger.candidates) == pytest.approx(1)


def test_a_name_comes_before_the_visit_ends_with_the_evidence_for_it():
    (decision,) = decisions(walk_faces("sim-a"))
    assert LEAST_FACES <= decision.faces == len(decision.trail) < len(walk_faces("sim-a"))
    assert sum(decision.trail[-1].evidence.values()) == pytest.approx(decision.candidates[0].score)
    assert decision.candidates[0].score >= decision.threshold


def test_a_glimpse_names_no_one():
    (decision,) = decisions(walk_faces("sim-a")[-1:])
    assert (decision.outcome, decision.reason) == (Outcome.UNKNOWN, "too_brief")


def test_someone_who_steps_into_anothers_place_gets_a_visit_of_their_own():
    a, b, stranger = (walk_faces(name)[-8:] for name in ("sim-a", "sim-b", "stranger"))
    assert names([*a, *stranger]) == ["sim-a", None]
    assert names([*stranger, *a, *b]) == [None, "sim-a", "sim-b"]


def test_a_face_that_seems_another_from_a_new_side_is_no_second_visitor():
    a, other = (walk_faces(name)[-8:] for name in ("sim-a", "sim-b"))
    aside = [Observation(turned(face), Observation.of(face).shape) for face in other]
    assert names([*a, *aside * 3]) == ["sim-a"]
    assert names([*aside, *a], recogniser(names=("sim-a",))) == ["sim-a"]
    assert names([*a, *aside, *other]) == ["sim-a", "sim-b"]


def test_stills_of_two_people_name_neither():
    resident, other = (walk_faces(name)[-3:] for name in ("sim-a", "stranger"))
    assert judge_stills(resident, recogniser()).person == "sim-a"
    for frames in (resident + other, other + resident, resident + walk_faces("stranger")[2:5]):
        assert judge_stills(frames, recogniser()).person is None


def test_a_look_alike_who_steps_into_anothers_place_is_not_taken_into_their_visit():
    a, b = ([*map(Observation.of, walk_faces(name)[-8:])] for name in ("sim-a", "stranger"))
    own, others = (sum(o.shape[:, 3] for o in one) / sum(o.shape[:, 0] for o in one) for one in (a, b))
    alike = [Observation(o.face, o.shape.copy()) for o in a]
    for observation in alike:
        observation.shape[:, 3] += observation.shape[:, 0] * 0.6 * (others - own)
    assert len(decisions([*a, *alike * 2], recogniser(names=("sim-b",)))) == 2


@pytest.mark.parametrize("place", [0, 3, 6])
def test_one_lucky_frame_among_poor_ones_names_no_one(place):
    crops = walk_faces("stranger")[:6]
    crops.insert(place, enrolment_faces("sim-a")[0])
    assert names(crops) == [None]
    assert judge_stills(crops, recogniser()).person is None


def test_standing_there_adds_no_evidence_and_no_memory():
    crops, too_fast_to_be_announced = cycle(walk_faces("stranger")[-8:]), 1000
    brief, long = (
        decisions(islice(crops, n), recogniser("shape"), too_fast_to_be_announced) for n in (40, 400)
    )
    assert [decision.outcome for decision in long] == [Outcome.UNKNOWN]
    assert long[0].candidates[0].score < brief[0].candidates[0].score + 1
    assert len(long[0].trail) == LONGEST_TRAIL


@pytest.mark.parametrize("name", ENROLLED)
def test_a_long_wait_far_off_does_not_drown_the_frames_from_close_by(name):
    far, near = [Observation.of(walk_faces(name)[0])], walk_faces(name)[-5:]
    direct, waited = (judge_stills(far * n + near, recogniser("shape")).candidates[0] for n in (0, 300))
    assert waited.person == name
    assert waited.score > 0.8 * direct.score


def test_a_settled_visit_asks_for_every_crop_again_when_the_face_comes_closer():
    walk = [*map(Observation.of, walk_faces("stranger"))]
    visit, decided = Visit(), []
    for crop in (*islice(cycle(walk[:4]), SETTLED_FACES), *[walk[-1]] * 10):
        assert visit.observe(crop, 0, recogniser("shape")) is None
        decided.append(visit.decided)
    assert decided[SETTLED_FACES - 2 : SETTLED_FACES + 1] == [False, True, False]
    assert decided[-1]


def test_someone_far_from_a_name_needs_fewer_crops_but_not_at_first_nor_once_the_face_is_in_doubt():
    visit, apart_s = Visit(), []
    for face in (*walk_faces("stranger")[-6:], walk_faces("sim-a")[-1]):
        visit.observe(face, 0, recogniser("shape"))
        apart_s.append(visit.apart_s)
    assert apart_s[: LEAST_FACES - 1] == [0, 0]
    assert 0.1 < apart_s[-2] < 0.3
    assert apart_s[-1] == 0


def test_a_stranger_who_has_been_announced_needs_few_crops_until_they_come_closer():
    walk, visit = [*map(Observation.of, walk_faces("stranger"))], Visit()
    for number, crop in enumerate(islice(cycle(walk[:4]), SETTLED_FACES - 2)):
        assert not visit.decided
        if visit.observe(crop, number / 10, recogniser("shape")):
            break
    assert visit.decided
    visit.observe(walk[-1], 3, recogniser("shape"))
    assert not visit.decided


@pytest.mark.parametrize("name", ["sim-a", "sim-b", "stranger"])
def test_leaving_out_the_slower_experts_never_changes_who_may_be_named(name):
    walk = [Observation.of(with_window(face, None)) for face in walk_faces(name)]
    for seen in range(1, len(walk)):
        evidence = VisitEvidence(*walk[:seen])
        quick, full = (recogniser("fused").weigh(evidence, thorough=each) for each in (False, True))
        assert quick == full or (quick.doubt and full.doubt)


def test_look_alikes_in_the_gallery_give_no_name_but_two_looks_of_one_person_do():
    faces = enrolment_faces("sim-a")
    twins, alone = ([look_of("one", faces[::2]), look_of(second, faces[1::2])] for second in ("twin", "one"))
    (decision,) = decisions(walk_faces("sim-a"), Recogniser(method_named("fused"), twins))
    assert (decision.outcome, decision.reason) == (Outcome.UNKNOWN, "look_alike")
    assert names(walk_faces("sim-a"), Recogniser(method_named("fused"), alone)) == ["one"]


def test_a_gallery_of_one_or_none_still_tells_strangers():
    assert [names(walk_faces(name), recogniser(names=("sim-b",))) for name in ("sim-b", "sim-c")] == [
        ["sim-b"],
        [None],
    ]
    assert decisions(walk_faces("sim-a"), recogniser(names=()))[0].reason == "empty_gallery"


def test_frames_seen_before_the_first_enrolment_leave_no_empty_steps_in_the_trail():
    visit = Visit()
    for face in walk_faces("stranger"):
        visit.observe(face, 0, recogniser(names=()))
    decision = visit.close(recogniser())
    assert (len(decision.candidates), decision.trail) == (3, ())


def test_the_threshold_rises_with_the_gallery_and_with_strictness():
    look, method = look_of("one", enrolment_faces("sim-a"), "shape"), method_named("shape")
    easy, crowded, strict = (
        Recogniser(method, [look] * n, rate).threshold for n, rate in ((1, 1e-3), (100, 1e-3), (1, 1e-5))
    )
    assert crowded == pytest.approx(strict) == pytest.approx(easy + 4.605, abs=0.01)


@settings(max_examples=15)
@given(st.lists(st.lists(st.integers(0, 7), unique=True).map(sorted), min_size=2, max_size=3))
def test_a_revised_recogniser_is_the_same_as_a_new_one(galleries):
    looks, method = some_looks(), method_named("fused")
    revised, visit = Recogniser(method, ()), VisitEvidence(Observation.of(walk_faces("sim-a")[-1]))
    for numbers in galleries:
        chosen = [looks[number] for number in numbers]
        before, earlier = revised, revised.weigh(visit)
        revised, new = revised.with_looks(chosen), Recogniser(method, chosen)
        assert (revised.weigh(visit), revised.threshold) == (new.weigh(visit), new.threshold)
        assert revised.narrowed_to("0").weigh(visit) == new.narrowed_to("0").weigh(visit)
        assert revised.people == len({look.person for look in chosen})
        assert before.weigh(visit) == earlier


def test_a_visit_without_a_face_says_why():
    (decision,) = decisions(
        [Refusal(Reason.TOO_FAR), *[Refusal(Reason.TURNED_AWAY)] * 2, Refusal(Reason.FLAT)]
    )
    assert (decision.outcome, decision.reason) == (Outcome.NO_FACE, "turned_away")


def test_a_mostly_flat_visit_is_a_spoof_and_names_no_one():
    (decision,) = decisions([*[Refusal(Reason.FLAT)] * 9, *walk_faces("sim-a")[-4:]])
    assert (decision.outcome, decision.person, decision.candidates) == (Outcome.SPOOF, None, ())


def test_a_change_of_face_does_not_wipe_out_the_flat_crops_before_it():
    glimpsed = [*[Refusal(Reason.FLAT)] * 20, *walk_faces("stranger")[-2:]]
    outcomes = [decision.outcome for decision in decisions([*glimpsed, *walk_faces("sim-a")[-6:]])]
    assert outcomes == [Outcome.SPOOF]


def test_the_regions_speak_more_for_the_right_person_than_for_a_stranger():
    own, strangers = (
        judge_stills(walk_faces(name)[-3:], recogniser()).evidence["regions"]
        for name in ("sim-a", "stranger")
    )
    assert strangers < own


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["sim-a", "sim-b", "stranger", *Reason]), st.integers(1, 5), st.integers(0, 7)
        ),
        max_size=5,
    )
)
def test_any_track_ends_in_an_outcome_and_names_only_who_was_there(runs):
    crops = [
        crop
        for who, n, at in runs
        for crop in ([Refusal(who)] * n if who in list(Reason) else walk_faces(who)[at : at + n])
    ]
    named = names(crops, recogniser("shape"))
    assert named
    assert set(named) - {None} <= {who for who, _, _ in runs}
