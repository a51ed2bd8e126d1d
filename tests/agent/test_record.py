import numpy as np

from tests.agent.sources.writers import WRITERS, dome
from transom.processes import Process
from transom_agent.settings import Mounting
from transom_agent.sources.paths import read_frames


def test_a_camera_on_its_side_is_recorded_upright_and_not_turned_again(tmp_path):
    (tmp_path / "agent.toml").write_text("mounting.turn_deg = 90")
    (sideways := tmp_path / "sideways").mkdir()
    WRITERS["png"](sideways, [Mounting(turn_deg=-90).upright(dome())])

    Process("record", sideways, tmp_path / "door.mcap", "--data", tmp_path).finish()

    (recorded,) = read_frames(tmp_path / "door.mcap")
    for frame in (recorded, Mounting(turn_deg=90).upright(recorded)):
        np.testing.assert_array_equal(frame.depth_mm, dome().depth_mm)
        assert frame.intrinsics == dome().intrinsics
