from itertools import islice

import numpy as np

from transom.demo.recordings import RECORDINGS, rounds
from transom.processes import Process
from transom_agent.sources.files.recording import is_simulated


def test_the_demo_shows_who_came_to_which_door_and_whom_a_badge_let_in():
    output = Process("demo").finish().output
    rows = [line.split()[:4] for line in output if line.startswith(("back door", "front door"))]
    assert rows == [
        ["back", "door", "recognized", "sim-b"],
        ["back", "door", "recognized", "sim-c"],
        ["front", "door", "recognized", "sim-a"],
        ["front", "door", "unknown", "-"],
    ]
    assert [line.split() for line in output if line.startswith("sim-a")] == [
        ["sim-a", "sim-a", "granted", "always"],
        ["sim-a", "stranger", "refused", "wrong_face"],
    ]


def test_its_recordings_are_small_and_labelled_as_simulated():
    recordings = list(RECORDINGS.rglob("*.mcap"))
    assert [is_simulated(recording) for recording in recordings] == [True] * 5
    assert sum(recording.stat().st_size for recording in recordings) < 8_000_000


def test_the_doorway_that_the_console_shows_has_depth_while_it_is_empty():
    frames = islice(rounds(RECORDINGS / "back.mcap", pause_s=1), 0, 120, 5)
    assert min(np.count_nonzero(frame.depth_mm) / frame.depth_mm.size for frame in frames) > 0.9
