import cv2
import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.pictures import frontal, retouched, seen_as, unlit, with_window
from tests.recorded import enrolment_faces, look_of, recogniser, walk_faces
from transom_lab.demo_recordings import ENROLLED
from transom_protocol.crop import PictureWindow
from transom_protocol.head_picture import decode_window
from transom_server.recognition.evidence.methods import TEXTURE, method_named
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit import Visit
from transom_server.recognition.pictures.portrait import portrait
from transom_server.recognition.pictures.registration import registered_picture


def quality(face):
    picture = registered_picture(face)
    return portrait(face, picture).quality if picture else 0


def decisions(faces, judge=None):
    visit, judge = Visit(), judge or recogniser()
    announced = [visit.observe(face, number / 12, judge) for number, face in enumerate(faces)]
    return [decision for decision in (*announced, visit.close(judge)) if decision]


def colour_evidence(decision):
    return decision.trail[-1].evidence[TEXTURE.name]


def test_colour_speaks_for_the_right_person_in_the_light():
    looks = [look_of(name, enrolment_faces(name)[::2]) for name in ENROLLED]
    looks.append(look_of("sim-d", walk_faces("stranger")))  # Three people show little of how strangers vary.
    (decision,) = decisions(enrolment_faces("sim-a")[1::2], Recogniser(method_named("fused"), looks))
    assert decision.person == "sim-a"
    assert colour_evidence(decision) > 1


def test_another_days_light_is_not_held_against_them():
    (decision,) = decisions(walk_faces("sim-a"))
    assert decision.person == "sim-a"
    assert colour_evidence(decision) > -0.1


def test_enrolled_in_the_light_and_seen_in_the_dark():
    (decision,) = decisions(map(unlit, walk_faces("sim-a")))
    assert (decision.person, colour_evidence(decision)) == ("sim-a", 0)


def test_enrolled_in_the_dark_among_people_who_were_not_and_seen_in_the_light():
    looks = [look_of(name, enrolment_faces(name)) for name in ("sim-b", "sim-c")]
    looks.append(look_of("sim-a", [*map(unlit, enrolment_faces("sim-a"))]))
    (decision,) = decisions(walk_faces("sim-a"), Recogniser(method_named("fused"), looks))
    assert (decision.person, colour_evidence(decision)) == ("sim-a", 0)


@pytest.mark.parametrize("lit_frames", [1, 2, 8])
def test_lights_going_off_neither_split_a_visit_nor_lose_its_name(lit_frames):
    faces = walk_faces("sim-a")
    (decision,) = decisions([*faces[:lit_frames], *map(unlit, faces[lit_frames:])])
    assert decision.person == "sim-a"


def test_a_picture_that_is_all_wrong_cannot_veto_a_good_shape():
    (decision,) = decisions(retouched(face, lambda pixels: 255 - pixels) for face in walk_faces("sim-a"))
    assert decision.person == "sim-a"
    assert -1.1 < colour_evidence(decision) < 0


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda pixels: pixels * 0.04, id="dark"),
        pytest.param(lambda pixels: pixels * 20.0, id="burnt out"),
        pytest.param(lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 9), id="blurred"),
        pytest.param(lambda pixels: np.full_like(pixels, 128), id="blank"),
    ],
)
def test_a_spoilt_picture_has_no_weight(spoil):
    _, face = frontal("sim-a")
    assert quality(face) > 0.9
    assert quality(retouched(face, spoil)) < 0.05


def test_weight_falls_as_the_face_gets_smaller_in_the_picture():
    frame, face = frontal("sim-a")
    shrunk = [
        cv2.resize(frame.colour, None, fx=k, fy=k, interpolation=cv2.INTER_AREA) for k in (0.5, 0.22, 0.1)
    ]
    good, small, tiny = (quality(seen_as(frame, face, colour)) for colour in shrunk)
    assert good > small > tiny == 0


def test_nothing_but_the_face_reaches_the_template():
    frame, face = frontal("sim-a")
    far = np.linalg.norm(frame.intrinsics.unproject(frame.depth_mm) - face.nose_mm, axis=2) > 140
    # Not the holes in the face, nor the few pixels along its outline that resampling blends with it.
    far = cv2.dilate(cv2.erode(far.astype(np.uint8), np.ones((31, 31))), np.ones((23, 23)))
    elsewhere = seen_as(frame, face, np.where(far[..., None], np.uint8(255), frame.colour))
    np.testing.assert_allclose(
        TEXTURE.describe(elsewhere), TEXTURE.describe(seen_as(frame, face, frame.colour)), atol=0.05
    )


def test_the_hidden_side_of_a_turned_face_is_masked():
    face = max(enrolment_faces("sim-a"), key=lambda face: face.pose.yaw)
    left, right = np.hsplit(portrait(face, registered_picture(face)).seen, 2)
    assert right.sum() < 0.95 * left.sum()


def declaring(jpeg, side_px):
    size_at = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:size_at] + side_px.to_bytes(2) * 2 + jpeg[size_at + 4 :]


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda jpeg: None, id="missing"),
        pytest.param(lambda jpeg: b"", id="empty"),
        pytest.param(lambda jpeg: jpeg[: len(jpeg) // 2], id="cut short"),
        pytest.param(lambda jpeg: b"\x89PNG\r\n\x1a\n" + jpeg, id="another format"),
        pytest.param(lambda jpeg: declaring(jpeg, 65_000), id="absurd size"),
        pytest.param(lambda jpeg: declaring(jpeg, 0), id="no size"),
    ],
)
def test_a_bad_picture_costs_only_the_colour(damage):
    def damaged(face):
        jpeg = damage(face.crop.colour.jpeg)
        return with_window(
            face, None if jpeg is None else msgspec.structs.replace(face.crop.colour, jpeg=jpeg)
        )

    (decision,) = decisions(map(damaged, walk_faces("sim-a")))
    assert (decision.person, colour_evidence(decision)) == ("sim-a", 0)


@given(st.integers(0, 700), st.binary(min_size=1, max_size=4))
def test_any_damage_to_a_header_gives_a_picture_or_none(at, junk):
    jpeg = frontal("sim-a")[1].crop.colour.jpeg
    pixels = decode_window(PictureWindow(jpeg[:at] + junk + jpeg[at + len(junk) :], registered=True))
    assert pixels is None or pixels.shape[2] == 3


@pytest.mark.parametrize("registered", [True, False])
@pytest.mark.parametrize(("scale", "offset"), [(0.05, 0), (20, 0), (1, 20_000), (20, -20_000)])
def test_a_window_that_misses_the_face_gives_no_colour(registered, scale, offset):
    _, face = frontal("sim-a")
    window = PictureWindow(face.crop.colour.jpeg, registered, (scale, scale), (offset, offset))
    assert TEXTURE.describe(with_window(face, window)) is None
    assert method_named("hog+none").ranker.describe(with_window(face, window)) is None


def test_faces_of_one_person_are_more_alike_than_those_of_two_whatever_the_pose():
    matcher = TEXTURE.fit([TEXTURE.describe(enrolment_faces(name)[0]) for name in ENROLLED])
    for number, name in enumerate(ENROLLED):
        assert {matcher.scores(TEXTURE.describe(face)).argmax() for face in enrolment_faces(name)} == {number}
