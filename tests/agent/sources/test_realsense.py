import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from tests.agent.sources.realsense_rig import SERIAL, record
from tests.agent.sources.writers import dome
from transom_agent.sources.opening import open_source
from transom_agent.sources.options import Layout, ReadOptions
from transom_agent.sources.paths import read_frames
from transom_agent.sources.sensors import realsense
from transom_agent.sources.sensors.realsense import new_context
from transom_protocol.errors import InputError

FRAMES = [dome(distance_mm=800 + 10 * n) for n in range(8)]


def assert_same(frame, original, colour=True):
    np.testing.assert_array_equal(frame.depth_mm, original.depth_mm)
    assert frame.intrinsics == original.intrinsics
    assert frame.colour_registered == colour
    if colour:
        seen = original.depth_mm > 0
        assert abs(frame.colour[seen].astype(int) - original.colour[seen]).mean() < 3


@pytest.mark.parametrize("colour", [True, False])
def test_its_recordings_play_with_the_device_s_scale_and_intrinsics(colour, tmp_path):
    played = list(read_frames(record(tmp_path / "walk.db3", FRAMES, colour)))
    assert [frame.time_s for frame in played] == pytest.approx(np.arange(8) / 30, abs=1e-3)
    for frame, original in zip(played, FRAMES, strict=True):
        assert_same(frame, original, colour)


@pytest.mark.parametrize("name", ["walk.bag", "walk.db3"])
def test_a_damaged_recording_is_an_input_error(name, tmp_path):
    (tmp_path / name).write_bytes(b"#ROSBAG V2.0\n" + bytes(99))
    with pytest.raises(InputError, match="not a RealSense recording"):
        list(read_frames(tmp_path / name, ReadOptions(layout=Layout.REALSENSE)))


def edited(file, topic, old, new, skipping=0):
    with closing(sqlite3.connect(file)) as bag, bag:
        query = "SELECT m.id, data FROM messages m JOIN topics t ON t.id = topic_id WHERE name LIKE ?"
        number, data = sorted(bag.execute(query, [topic]))[skipping]
        assert old in data
        bag.execute("UPDATE messages SET data = ? WHERE id = ?", (data.replace(old, new), number))
    return file


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(b"fx=300", b"fx=000", "fx"), (b"fy=300", b"fy=nan", "fy"), (b"width=128", b"width=999", "has only")],
)
def test_a_camera_that_cannot_be_is_refused(old, new, cause, tmp_path):
    file = edited(record(tmp_path / "a.db3", FRAMES[:1]), "%/Depth_0/camera_info", old, new)
    with pytest.raises(InputError, match=cause):
        list(read_frames(file))


def test_a_recording_that_crashes_the_sdk_is_an_input_error(tmp_path):
    file = edited(record(tmp_path / "a.db3", FRAMES[:1]), "%/Depth_0/tf/%", b",0.000000,1.", b"(0.000000,1.")
    with pytest.raises(InputError, match="damaged"):
        list(read_frames(file))


def test_frames_lost_to_damage_are_not_passed_over_in_silence(tmp_path, caplog):
    file = edited(record(tmp_path / "a.db3", FRAMES[:3]), "%/Depth_0/image/data%", b"IDAT", b"XXXX", 2)
    assert len(list(read_frames(file))) == 2
    assert "played 2 of its 3 frames" in caplog.text


def test_colour_is_mapped_across_the_baseline(tmp_path):
    wall = replace(FRAMES[0], depth_mm=np.full_like(FRAMES[0].depth_mm, 1000))
    (frame,) = read_frames(record(tmp_path / "wall.db3", [wall], baseline_mm=50))
    np.testing.assert_array_equal(frame.colour[:, :-15], wall.colour[:, 15:])  # 50 mm at 1 m and f = 300.
    assert not frame.colour[:, -15:].any()


def test_playback_can_be_left_half_way(tmp_path):
    frames = read_frames(record(tmp_path / "walk.db3", FRAMES))
    assert_same(next(frames), FRAMES[0])
    frames.close()


@pytest.mark.parametrize("choice", ["", SERIAL])
def test_the_live_path_streams_from_a_device_that_plays_back(choice, tmp_path):
    context = new_context()
    device = context.load_device(str(record(tmp_path / "still.db3", FRAMES[:1] * 30)))
    with closing(realsense.frames(choice, ReadOptions(), context)) as frames:
        assert_same(next(frames), FRAMES[0])
    with pytest.raises(ConnectionError, match=f"999 is not among {SERIAL}"):
        next(realsense.frames("999", ReadOptions(), context))
    del device


def test_a_missing_camera_is_trouble_and_no_error():
    with open_source("realsense:999") as source:
        assert any(
            "999" in str(trouble) or "was not found" in str(trouble)
            for trouble, _ in zip(source, range(30), strict=False)
        )
