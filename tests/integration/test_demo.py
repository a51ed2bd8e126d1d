from transom.demo.recordings import RECORDINGS
from transom.processes import Process
from transom_agent.sources.files.recording import is_simulated


def test_the_demo_shows_who_came_to_which_door():
    rows = [line.split()[:4] for line in Process("demo").finish().output if " door " in line[:12]]
    assert rows == [
        ["back", "door", "recognized", "sim-b"],
        ["back", "door", "recognized", "sim-c"],
        ["front", "door", "recognized", "sim-a"],
        ["front", "door", "unknown", "-"],
    ]


def test_its_recordings_are_small_and_labelled_as_simulated():
    recordings = list(RECORDINGS.rglob("*.mcap"))
    assert [is_simulated(recording) for recording in recordings] == [True] * 5
    assert sum(recording.stat().st_size for recording in recordings) < 8_000_000
