from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from mcap.reader import make_reader

from tests.agent.sources.writers import dome
from transom_agent.sources.files import recording
from transom_agent.sources.files.packing import pack_frame, unpack_frame
from transom_agent.sources.files.recording import is_simulated, write_recording
from transom_agent.sources.paths import read_frames
from transom_protocol.errors import InputError, UsageError

FRAMES = [replace(dome(distance_mm=800 + n), time_s=500 + n / 10) for n in range(5)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "door.mcap"


@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=12)))
def test_any_depth_is_kept_exactly(depth_mm):
    packed = pack_frame(replace(FRAMES[0], depth_mm=depth_mm, colour=None))
    np.testing.assert_array_equal(unpack_frame(packed, 0, "").depth_mm, depth_mm, strict=True)


def test_a_recording_is_private_standard_mcap_and_keeps_its_pace(path):
    assert write_recording(path, FRAMES, simulated=True) == 5
    assert path.stat().st_mode & 0o777 == 0o600
    assert is_simulated(path)
    assert [frame.time_s for frame in read_frames(path)] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])
    with path.open("rb") as file:
        assert make_reader(file).get_summary().statistics.message_count == 5


def test_a_file_is_never_replaced(path):
    path.write_text("precious")
    with pytest.raises(UsageError, match="exists"):
        write_recording(path, FRAMES)
    assert path.read_text() == "precious"


def test_a_source_that_fails_at_once_leaves_no_file(path):
    with pytest.raises(InputError, match="no such file"):
        write_recording(path, read_frames(path.with_name("missing")))
    assert not path.exists()


def test_ctrl_c_leaves_a_whole_recording(path, caplog):
    def interrupted():
        yield from FRAMES[:2]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_recording(path, interrupted())
    assert len(list(read_frames(path))) == 2
    assert not is_simulated(path)
    assert not caplog.text


@pytest.mark.parametrize("tail", [b"", bytes(8192)], ids=["cut", "cut and zero-filled"])
def test_a_power_loss_costs_only_the_frame_being_written(tail, path, caplog):
    sizes = []

    def watched():
        for frame in FRAMES:
            yield frame
            sizes.append(path.stat().st_size)

    write_recording(path, watched())
    whole = path.read_bytes()
    for complete, size in enumerate(sizes[:-1], 1):
        for more in (0, 1, 5, 20, 200):
            path.write_bytes(whole[: size + more] + tail)
            played = list(read_frames(path))
            assert len(played) == complete
            np.testing.assert_array_equal(played[-1].depth_mm, FRAMES[complete - 1].depth_mm)
    assert "cut short" in caplog.text


def test_damaged_depth_is_never_played(path):
    write_recording(path, [replace(frame, colour=None) for frame in FRAMES])
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 4
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged after 2 frames"):
        list(read_frames(path))


def test_a_newer_format_asks_for_an_upgrade(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(recording, "VERSION", 2)
        write_recording(path, FRAMES)
    with pytest.raises(InputError, match="upgrade"):
        list(read_frames(path))


def test_a_recording_is_known_under_any_name(tmp_path):
    write_recording(tmp_path / "door", FRAMES)
    assert len(list(read_frames(tmp_path / "door"))) == 5
