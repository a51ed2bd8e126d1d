from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from transom_agent.cube import cube_crop
from transom_agent.finder.head import Head
from transom_agent.frame import Frame
from transom_protocol.camera import Intrinsics
from transom_protocol.codec import decode_crop, encode_crop
from transom_protocol.crop import CUBE_EDGE_MM
from transom_protocol.pose import HeadPose

CAMERA = Intrinsics(500, 500, 319.5, 239.5)
HEAD = Head(HeadPose((0, 0, 1000)), 1.0)


def points_of(crop):
    return crop.intrinsics.unproject(crop.depth_mm)[crop.depth_mm > 0]


def test_only_the_cube_leaves_the_frame():
    depth_mm = np.full((480, 640), 1050, np.uint16)
    depth_mm[:, :300] = 1400
    crop = cube_crop(Frame(depth_mm, CAMERA), HEAD, colour=False)
    assert set(crop.depth_mm.flat) == {1050}
    assert CUBE_EDGE_MM - 5 < np.ptp(points_of(crop)[:, 1]) <= CUBE_EDGE_MM


def test_registered_colour_shows_the_head_with_its_holes_and_nothing_around_it():
    v, u = np.indices((480, 640))
    from_centre = np.hypot(u - 320, v - 240)
    depth_mm = np.where(from_centre < 50, 1050, 2000).astype(np.uint16) * (from_centre > 8)
    colour = np.where(from_centre[..., None] < 50, np.uint8([200, 0, 0]), np.uint8([0, 255, 0]))
    colour[from_centre <= 8] = (0, 0, 255)
    crop = cube_crop(Frame(depth_mm, CAMERA, colour=colour, colour_registered=True), HEAD, colour=True)
    pixels = np.asarray(Image.open(BytesIO(crop.colour.jpeg)))
    assert pixels[..., 1].max() < 60
    assert pixels[50, 50, 2] > 200


def test_a_neighbour_is_cut_away():
    neighbour = Head(HeadPose((170, 0, 1000)), 1.0)
    crop = cube_crop(
        Frame(np.full((480, 640), 1050, np.uint16), CAMERA), HEAD, colour=False, others=[neighbour]
    )
    assert 80 < points_of(crop)[:, 0].max() <= 85


def test_a_head_outside_the_image_gives_an_empty_crop():
    frame = Frame(np.full((480, 640), 1050, np.uint16), CAMERA)
    assert not cube_crop(frame, Head(HeadPose((-2000, 0, 1000)), 1.0), colour=False).depth_mm.any()


def test_a_near_face_in_4k_is_thinned_to_fit_the_link_with_its_colour_in_place():
    camera, rng = Intrinsics(1950, 1950, 2047.5, 1535.5), np.random.default_rng(0)
    depth_mm = rng.integers(350, 570, (3072, 4096), np.uint16)  # Noise, which does not compress.
    colour = rng.integers(0, 128, (3072, 4096, 3), np.uint8)
    depth_mm[1700:1760, 2300:2360], colour[1700:1760, 2300:2360] = 345, 255
    frame = Frame(depth_mm, camera, colour=colour, colour_registered=True)

    crop = decode_crop(encode_crop(cube_crop(frame, Head(HeadPose((0, 0, 400)), 1.0), colour=True)))

    marked = crop.depth_mm == 345
    wanted_mm = camera.unproject(depth_mm)[depth_mm == 345].mean(axis=0)
    assert crop.intrinsics.unproject(crop.depth_mm)[marked].mean(axis=0) == pytest.approx(wanted_mm, abs=0.3)
    bright = np.asarray(Image.open(BytesIO(crop.colour.jpeg))).min(axis=2) > 200
    wanted_px = np.argwhere(marked).mean(axis=0)[::-1] * crop.colour.scale + crop.colour.offset
    assert np.argwhere(bright).mean(axis=0)[::-1] == pytest.approx(wanted_px, abs=1)
