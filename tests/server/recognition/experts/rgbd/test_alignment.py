from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.pictures import frontal, moved, nose_px, picture_of, seen_as
from tests.recorded import detector
from transom_agent.picture_windows import colour_window
from transom_agent.sources.paths import read_frames
from transom_protocol.detection.square import Square
from transom_server.recognition.evidence.methods import TEXTURE
from transom_server.recognition.experts.rgbd.alignment import RoiAlignment
from transom_server.recognition.pictures.registration import detected_square, registered_picture


def cone(radius_px):
    """A head 60 mm deep whose nose is at (50, 40), and one stray reading before it."""
    v, u = np.indices((90, 110))
    off_axis = np.hypot(u - 50, v - 40) / radius_px
    depth_mm = np.where(off_axis < 1, 800 + 60 * off_axis, 0).astype(np.uint16)
    depth_mm[45, 62] = 700
    return depth_mm


def test_the_baseline_keeps_the_colour_square_and_a_centres_it_on_the_nose():
    detected = Square(61, 47, 70)
    assert RoiAlignment.BASELINE.depth_square(cone(30), detected) == detected
    assert RoiAlignment.A.depth_square(cone(30), detected) == pytest.approx((50, 40, 70), abs=1)


@pytest.mark.parametrize("radius_px", [22, 35])
def test_b_takes_its_size_from_the_edges_in_depth(radius_px):
    assert RoiAlignment.B.depth_square(cone(radius_px), Square(61, 47, 70)).inner() == pytest.approx(
        (50, 40, 2 * radius_px), abs=2
    )


def test_a_square_without_depth_stays_where_it_is():
    assert RoiAlignment.B.depth_square(cone(20), Square(100, 80, 10)) == (100, 80, 10)


@pytest.mark.parametrize(("shift_px", "scale"), [((0, 0), 1), ((35, -12), 1.15), ((-25, 20), 0.88)])
def test_detection_undoes_a_known_offset_and_scale(shift_px, scale):
    frame, face = frontal("sim-a")
    nose = nose_px(frame, face)
    shifted = seen_as(frame, face, moved(frame.colour, nose, nose + shift_px, scale), registered=False)
    picture, in_crop = registered_picture(shifted), face.crop.intrinsics.project(np.array(face.nose_mm))
    error_px = (
        picture.locate(in_crop)
        - shifted.crop.colour.offset
        - (in_crop + shift_px) * shifted.crop.colour.scale
    )
    assert np.linalg.norm(error_px) * picture.pixel_mm(face) < 10
    assert picture.scale[0] / shifted.crop.colour.scale[0] == pytest.approx(scale, rel=0.12)


def beside(frame, face, right_mm, behind_mm=0):
    return picture_of("sim-b", frame, tuple(np.add(face.nose_mm, (right_mm, 0, behind_mm))))


def test_a_second_face_that_depth_did_not_see_rules_out_the_colour():
    frame, face = frontal("sim-a")
    both = frame.colour.copy()
    edge = round(nose_px(frame, face)[0] + 78 * frame.intrinsics.fx / face.nose_mm[2])
    both[:, edge:] = beside(frame, face, 215, 500)[:, edge:]
    assert detected_square(seen_as(frame, face, frame.colour, registered=False))
    assert TEXTURE.describe(seen_as(frame, face, both, registered=False)) is None


@pytest.mark.parametrize(("right_mm", "behind_mm"), [(150, 0), (40, 600)])
def test_a_lone_face_in_the_wrong_place_or_of_the_wrong_size_is_somebody_elses(right_mm, behind_mm):
    frame, face = frontal("sim-a")
    assert detected_square(seen_as(frame, face, beside(frame, face, 0), registered=False))
    assert (
        detected_square(seen_as(frame, face, beside(frame, face, right_mm, behind_mm), registered=False))
        is None
    )


@pytest.mark.parametrize("registered", [True, False])
def test_two_heads_in_view_get_their_own_colour_or_none(registered):
    frames = [frontal(name)[0] for name in ("sim-a", "sim-b")]
    depth_mm = np.hstack([frame.depth_mm[:, 160:480] for frame in frames])
    colour = np.hstack([frame.colour[:, 160:480] for frame in frames])
    faces = detector().faces(
        replace(frames[0], depth_mm=depth_mm, colour=colour, colour_registered=registered)
    )
    left, right = (TEXTURE.describe(face) for face in sorted(faces, key=lambda face: face.nose_mm[0]))
    if registered:
        matcher = TEXTURE.fit([TEXTURE.describe(frontal(name)[1]) for name in ("sim-a", "sim-b", "sim-c")])
        assert [matcher.scores(template).argmax() for template in (left, right)] == [0, 1]
    else:
        assert (left, right) == (None, None)


@pytest.mark.parametrize("size", [(1280, 960), (1920, 1080), (320, 240)])
def test_a_registered_picture_of_any_size_is_mapped_to_the_pixel(size):
    frame, face = frontal("sim-a")
    spot = np.zeros_like(frame.colour)
    u, v = np.rint(nose_px(frame, face)).astype(int)
    spot[v - 3 : v + 4, u - 3 : u + 4] = 255
    picture = registered_picture(seen_as(frame, face, cv2.resize(spot, size)))
    in_crop = np.rint(face.crop.intrinsics.project(np.array(face.nose_mm)))
    np.testing.assert_allclose(
        picture.locate(in_crop), np.argwhere(picture.pixels[..., 0] > 128).mean(axis=0)[::-1], atol=0.6
    )


@pytest.mark.parametrize(("shape", "registered"), [((4, 4, 3), True), ((2000, 100, 3), False)])
def test_a_picture_that_cannot_hold_the_face_is_not_sent(shape, registered):
    frame = replace(frontal("sim-a")[0], colour=np.zeros(shape, np.uint8), colour_registered=registered)
    assert colour_window(frame, np.ones((60, 60), np.uint16), 0, 200, alone=True) is None


def test_real_unregistered_colour_is_found_and_agrees_between_takes(shared):
    takes = [list(read_frames(take))[:4] for take in sorted(shared.glob("data/scenes/kinect1-speaker/take*"))]
    first, second = ([TEXTURE.describe(detector().faces(frame)[0]) for frame in take] for take in takes)
    assert all(template is not None for template in (*first, *second))
    others = [
        TEXTURE.describe(detector().faces(next(read_frames(file)))[0])
        for file in sorted(shared.glob("data/rap3df/s0*/front0_depth.png"))
    ]
    assert TEXTURE.fit([TEXTURE.pool(first), *others]).scores(TEXTURE.pool(second)).argmax() == 0
