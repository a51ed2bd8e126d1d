from dataclasses import replace

import numpy as np

from tests.recorded import walk_frames
from transom_agent.finder.search import HeadFinder
from transom_agent.finder.stillness import LONGEST_REST_S, Scene
from transom_agent.pipeline import FramePipeline
from transom_agent.settings import AgentSettings
from transom_protocol.messages import Mode, TrackStart


def doorway(time_s, seed):
    """A door post, whose edge flickers."""
    depth_mm = np.zeros((480, 640), np.uint16)
    depth_mm[:, :40] = 1200
    depth_mm[:, 40] = np.random.default_rng(seed).choice([0, 1200], 480)
    return replace(walk_frames("sim-a")[0], depth_mm=depth_mm, colour=None, time_s=time_s)


def test_flicker_is_still_but_not_for_ever():
    before = Scene.of(doorway(0, seed=0))
    assert not Scene.of(doorway(0.5, seed=1)).movement_since(before).any()
    assert Scene.of(doorway(LONGEST_REST_S, seed=1)).movement_since(before) is None


def test_a_search_looks_only_where_something_moved():
    frame = walk_frames("sim-a")[-1]
    scene = Scene.of(frame)
    arrived = scene.movement_since(Scene.of(replace(frame, depth_mm=np.zeros_like(frame.depth_mm))))
    assert HeadFinder().find(frame, arrived) == HeadFinder().find(frame) != []
    assert HeadFinder().find(frame, scene.movement_since(scene)) == []


def test_someone_is_found_in_the_first_frame_after_a_rest():
    pipeline = FramePipeline(AgentSettings(), Mode.LIVE, lambda _: False)
    assert not [message for number in range(3) for message in pipeline.see(doorway(number / 30, number))]
    assert isinstance(next(pipeline.see(replace(walk_frames("sim-a")[-1], time_s=0.1))), TrackStart)
