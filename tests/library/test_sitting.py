"""`site.enroll` on a program's own endless frames."""

from itertools import cycle, repeat

import numpy as np
import pytest

import transom
from tests.recorded import enrolment_frames
from transom import enrolment
from transom_protocol.errors import InputError
from transom_server.enrolment import posing


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(posing, "KEEP_EVERY_S", 0)
    monkeypatch.setattr(posing, "FACES_IN_VAIN", 3)
    with transom.open(tmp_path) as opened:
        yield opened


def test_it_asks_for_each_pose_and_keeps_those_that_came(site):
    asked = []
    report = site.enroll("Ada", cycle(enrolment_frames("sim-a")[:1]), consent="form 7", prompt=asked.append)
    assert asked == [f"{prompt}." for prompt in posing.PROMPTS.values()]
    assert report.look.missing_poses == ("left", "right", "up", "down")


def test_it_ends_if_no_one_comes(site, monkeypatch):
    monkeypatch.setattr(enrolment, "LIVE_LIMIT_S", 0)
    empty = transom.Frame(np.zeros((120, 160), np.uint16), transom.Intrinsics(145, 145, 80, 60))
    with pytest.raises(InputError, match="no usable face"):
        site.enroll("Ada", repeat(empty), consent="form 7", prompt=lambda _: None)


def test_a_list_is_read_whole_and_without_a_prompt(site):
    frames, asked = enrolment_frames("sim-a")[:1] * 20, []
    assert (site.enroll("Ada", frames, consent="form 7", prompt=asked.append).frames, asked) == (20, [])
