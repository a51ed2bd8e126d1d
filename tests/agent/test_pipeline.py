from itertools import dropwhile, takewhile

import numpy as np
import pytest

from tests.pictures import in_infrared
from transom.testing import RECORDINGS
from transom_agent.finder.search import HeadFinder
from transom_agent.pipeline import FramePipeline
from transom_agent.settings import AgentSettings, Mounting, Zone
from transom_agent.sources.paths import read_frames
from transom_protocol.codec import decode_crop
from transom_protocol.limits import SLOW_CROP_EVERY_S
from transom_protocol.messages import Mode, Sighting, TrackEnd, TrackStart


@pytest.fixture(scope="module")
def walk():
    """One person walks up to the front door."""
    frames, finder = read_frames(RECORDINGS / "front.mcap"), HeadFinder()
    return list(takewhile(finder.find, dropwhile(lambda frame: not finder.find(frame), frames)))


def messages(frames, mode=Mode.LIVE, slowed=False, **settings):
    pipeline = FramePipeline(AgentSettings(**settings), mode, lambda _: SLOW_CROP_EVERY_S * slowed)
    return [*(message for frame in frames for message in pipeline.see(frame)), *pipeline.finish()]


def crops(*arguments, **settings):
    return [decode_crop(each.crop) for each in messages(*arguments, **settings) if isinstance(each, Sighting)]


def test_a_walk_up_is_one_track(walk):
    start, *sightings, end = sent = messages(walk)
    assert (type(start), {*map(type, sightings)}, type(end)) == (TrackStart, {Sighting}, TrackEnd)
    assert len({message.track for message in sent}) == 1
    assert len(sightings) > len(walk) / 2


def test_nothing_is_sent_of_a_head_outside_the_zone(walk):
    assert messages(walk, zone=Zone(left_mm=800)) == []
    distances_mm = [crop.pose.nose_mm[2] for crop in crops(walk, zone=Zone(far_mm=1100))]
    assert 0 < len(distances_mm) < len(crops(walk))
    assert max(distances_mm) <= 1100


def test_a_camera_on_its_side_gives_the_same_crops(walk):
    sideways = [Mounting(turn_deg=-90).upright(frame) for frame in walk]
    for turned, upright in zip(crops(sideways, mounting=Mounting(turn_deg=90)), crops(walk), strict=True):
        assert np.array_equal(turned.depth_mm, upright.depth_mm)


def test_a_live_camera_sends_colour_only_when_told_to(walk):
    assert not any(crop.colour for crop in crops(walk[-5:]))
    assert any(crop.colour for crop in crops(walk[-5:], colour=True))
    assert any(crop.colour for crop in crops(walk[-5:], Mode.REPLAY))


def test_a_live_camera_sends_infrared_only_when_told_to(walk):
    frames = [*map(in_infrared, walk[-5:])]
    assert not any(crop.infrared for crop in crops(frames, colour=True))
    assert any(crop.infrared for crop in crops(frames, infrared=True))
    assert any(crop.infrared for crop in crops(frames, Mode.REPLAY))


def test_a_decided_visit_gets_few_crops(walk):
    times_s = [each.time_s for each in messages(walk, slowed=True) if isinstance(each, Sighting)]
    assert SLOW_CROP_EVERY_S <= min(np.diff(times_s)) < 2 * SLOW_CROP_EVERY_S
