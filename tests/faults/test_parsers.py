"""Small inputs that once crashed or took gigabytes or hours, and a check of the fuzzer's seeds."""

import tracemalloc
from dataclasses import replace

import pytest

from tests.agent.sources.writers import dome
from tests.faults.parsers import parsers
from transom.cli.consent_sheet import Row
from transom_agent import agent
from transom_agent.sources.files.recording import write_recording
from transom_agent.sources.paths import read_frames
from transom_protocol.errors import InputError, TransomError
from transom_protocol.keys import parse_key

HEADERS = {
    "a.pcd": "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 4000000\nDATA ascii\n",
    "a.ply": "ply\nformat ascii 1.0\nelement vertex 4000000\nproperty float x\nend_header\n",
}


def test_every_parser_accepts_its_seeds_and_not_the_first_bytes_of_one(tmp_path):
    for name, parser in parsers(tmp_path).items():
        for good in parser.seeds:
            parser.parse(good)
        if name != "crop-at-gate":  # Any bytes are a distortion.
            with pytest.raises(TransomError):
                parser.parse(parser.seeds[0][:3])
            parser.parse(parser.seeds[0])


@pytest.mark.parametrize("name", HEADERS)
def test_a_declared_count_of_points_is_not_allocated(name, tmp_path):
    (tmp_path / name).write_text(HEADERS[name] + "1\n" * 1000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="declares 4000000 points and holds 1"):
            list(read_frames(tmp_path / name))
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_a_long_rule_of_dashes_in_a_consent_cell_is_read():
    """A pattern that backtracked would need hours."""
    assert not Row(2, "Ada", "-" * 10**6 + "form", (), "", None).doubt


def test_a_jump_in_a_recordings_clock_is_not_waited_out(tmp_path, monkeypatch):
    monkeypatch.setattr(agent, "LONGEST_PAUSE_S", 0.01)
    write_recording(tmp_path / "a.mcap", [dome(), replace(dome(), time_s=1.5e10)])
    assert [frame.time_s for frame in agent.at_recorded_pace(read_frames(tmp_path / "a.mcap"))] == [0, 1.5e10]


@pytest.mark.parametrize("space", ["\N{NO-BREAK SPACE}", "\x1c"])
def test_a_key_pasted_with_any_kind_of_space_is_read(space):
    assert parse_key(space + "ab" * 32 + space) == b"\xab" * 32
