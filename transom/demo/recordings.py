"""The shipped recordings: a few of their crops to warm up on, and a camera that plays one for ever."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path

import numpy as np

from transom.host.pairing import camera_keys, servers_for
from transom_agent.agent import Agent, at_recorded_pace
from transom_agent.finder.search import HeadFinder
from transom_agent.frame import Frame
from transom_agent.pipeline import still_crops
from transom_agent.settings import AgentSettings
from transom_agent.sources.paths import read_frames
from transom_protocol.crop import Crop
from transom_protocol.messages import Mode

RECORDINGS = Path(__file__).parents[1] / "recordings"
"""Simulated people: `enrol/NAME.mcap` for each, and their visits to a few doors."""

ENROLMENTS = tuple(sorted(RECORDINGS.glob("enrol/*.mcap")))
CROPS = 3
STEP_S = 0.1
STOP_PATIENCE_S = 5
WALL_MM = 3500


def sample_crops() -> list[Crop]:
    finder = HeadFinder()
    with closing(read_frames(ENROLMENTS[0])) as frames:
        crops = (crop for frame in frames for crop in still_crops(frame, finder) if crop.score)
        return list(islice(crops, CROPS))


@contextmanager
def looping(recording: Path, camera_data: Path, pause_s: float = 0) -> Iterator[None]:
    """A real agent on a thread, at the recorded pace. The last frame is held for `pause_s` each round."""
    settings, stopping = AgentSettings(), threading.Event()
    servers, keys = servers_for(camera_data, settings), camera_keys(camera_data)

    def play() -> None:
        frames = takewhile(lambda _: not stopping.is_set(), at_recorded_pace(rounds(recording, pause_s)))
        with Agent(settings, servers, keys, mode=Mode.REPLAY, patient=True) as agent:
            deque(agent.watch(frames), maxlen=0)

    thread = threading.Thread(target=play, name="camera", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(STOP_PATIENCE_S)  # An agent that never reached its server would wait for ever.


def rounds(recording: Path, pause_s: float) -> Iterator[Frame]:
    """The recordings hold people and nothing else, so each is put before a wall."""
    time_s = 0.0
    while True:
        start_s = time_s + STEP_S
        for bare in read_frames(recording):
            frame = replace(bare, depth_mm=np.where(bare.depth_mm, bare.depth_mm, np.uint16(WALL_MM)))
            yield replace(frame, time_s=(time_s := start_s + frame.time_s))
        for _ in range(round(pause_s / STEP_S)):
            yield replace(frame, time_s=(time_s := time_s + STEP_S))
