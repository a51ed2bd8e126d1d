import json

import numpy as np
import pytest
from typer.testing import CliRunner

from transom.cli.app import app
from transom_agent.sources.paths import read_frames
from transom_lab.paper_sets import SETS, stances, write_paper_sets
from transom_protocol.errors import UsageError


def poses(name):
    seen = [one.pose.to_line_of_sight() for one in stances(SETS[name], 200, np.random.default_rng(0))]
    return np.array([(pose.yaw, pose.pitch, pose.roll, pose.nose_mm[2]) for pose in seen])


@pytest.mark.parametrize(("name", "axis"), [("1-yaw", 0), ("2-pitch", 1), ("3-roll", 2)])
def test_a_rotation_set_turns_about_one_axis_to_45_degrees_at_600_mm(name, axis):
    seen = poses(name)
    assert (seen[:, axis].min(), seen[:, axis].max()) == pytest.approx((-45, 45), abs=5)
    assert np.abs(np.delete(seen, axis, axis=1)[:, :2]).max() < 10
    assert seen[:, 3] == pytest.approx(600, abs=30)


def test_the_distance_set_runs_from_400_to_1300_mm_and_the_spiral_closes_in():
    assert poses("4-distance")[[0, -1], 3] == pytest.approx([400, 1300], abs=30)
    spiral = poses("6-all-in-one")
    assert spiral[[0, -1], 3] == pytest.approx([1300, 600], abs=30)
    assert (np.ptp(spiral[:, :2], axis=0) > 60).all()


def test_only_the_last_two_sets_change_expression():
    made = [stances(motion, 5, np.random.default_rng(0)) for motion in SETS.values()]
    assert [own[0].expression != own[-1].expression for own in made] == [False] * 4 + [True] * 2


def test_evaluate_reads_the_sets_as_simulated_and_a_seed_repeats_them(head_model_file, head_model, tmp_path):
    def transom(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    simulate = ["simulate", "sets", tmp_path / "a", "--head-model", head_model_file]
    transom(*simulate, "--people", 2, "--frames", 1, "--seed", 5)
    report = json.loads(transom("evaluate", tmp_path / "a", "--json", "--data", tmp_path / "data"))
    assert (report["simulated"], report["people"], list(report["sets"])) == (True, 2, list(SETS))
    assert report["sets"]["5-expression"]["without_face"] == {}

    write_paper_sets(head_model, tmp_path / "b", people=1, frames=1, seed=5)
    first, again = (next(read_frames(tmp_path / run / "sim-01/6-all-in-one")) for run in "ab")
    assert np.array_equal(first.depth_mm, again.depth_mm)
    with pytest.raises(UsageError, match="not empty"):
        transom(*simulate)
