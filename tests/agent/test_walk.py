from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from transom.testing import RECORDINGS
from transom_agent.doctor.walk import Walk
from transom_agent.finder.search import HeadFinder
from transom_agent.settings import AgentSettings, Mounting, Zone
from transom_agent.sources.paths import read_frames
from transom_protocol.camera import Intrinsics


@pytest.fixture(scope="module")
def frame():
    (frame,) = islice(read_frames(RECORDINGS / "enrol/sim-a.mcap"), 1)
    return frame


@pytest.fixture(scope="module")
def nose_mm(frame):
    return np.array(HeadFinder().find(frame)[0].pose.nose_mm)


def walked(frames, **settings):
    walk = Walk(AgentSettings(**settings))
    for frame in frames:
        walk.see(frame)
    return {each.check: f"{each.status}: {each.detail}; {each.advice}" for each in walk.findings()}


def blank(frame):
    return replace(frame, depth_mm=np.zeros_like(frame.depth_mm))


def test_usable_frames_are_counted_and_too_few_give_a_warning(frame):
    assert walked([frame, blank(frame)]) == {"walk": "ok: 1 of 2 frames are usable; None"}
    assert walked([frame, *[blank(frame)] * 2])["walk"].startswith("warn: 1 of 3 frames are usable; walk up")


def test_no_depth_suggests_sunlight(frame):
    found = walked([blank(frame)])
    assert "sunlight" in found["depth"]
    assert found["walk"].startswith("fail: 0 of 1")


def test_a_face_outside_the_zone_is_put_down_to_the_zone(frame):
    assert "1 outside the zone; widen `[zone]`" in walked([frame], zone=Zone(left_mm=900))["walk"]


def test_a_face_beyond_the_range_is_too_far(frame, nose_mm):
    scale, lens = 1600 / nose_mm[2], frame.intrinsics
    depth_mm = np.where(frame.depth_mm > 0, frame.depth_mm + round(1600 - nose_mm[2]), 0).astype(np.uint16)
    far = replace(
        frame, depth_mm=depth_mm, intrinsics=Intrinsics(lens.fx * scale, lens.fy * scale, lens.cx, lens.cy)
    )
    assert "1 too far; move the camera" in walked([far])["walk"]


def test_a_chin_out_of_the_picture_is_put_down_to_the_aim(frame, nose_mm):
    _, bottom = frame.intrinsics.project(nose_mm + np.array([0, 55, 0])).astype(int)
    cut = replace(frame, depth_mm=frame.depth_mm[:bottom], colour=None)
    assert "1 at the picture's edge; change the camera's height" in walked([cut])["walk"]


@pytest.mark.parametrize("turn_deg", [90, 180, 270])
def test_a_camera_on_its_side_is_told_the_setting_that_mends_it(frame, turn_deg):
    turned = Mounting(turn_deg=360 - turn_deg).upright(frame)
    assert f"`mounting.turn_deg = {turn_deg}`" in walked([turned])["walk"]
    assert walked([turned], mounting=Mounting(turn_deg=turn_deg))["walk"].startswith("ok: ")
