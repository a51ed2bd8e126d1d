import numpy as np
import pytest
from PIL import Image

from transom_agent.sources.files import pictures


@pytest.mark.parametrize(
    "settled_after_ns", [0, pictures.COARSEST_FILE_TIME_NS], ids=["listing kept", "fresh"]
)
def test_a_picture_that_is_added_later_is_found(tmp_path, monkeypatch, settled_after_ns):
    monkeypatch.setattr(pictures, "COARSEST_FILE_TIME_NS", settled_after_ns)
    depth_file, changed_ns = tmp_path / "7_depth.png", tmp_path.stat().st_ctime_ns
    assert pictures.colour_for(depth_file) is None
    while settled_after_ns == 0 and tmp_path.stat().st_ctime_ns == changed_ns:
        (tmp_path / "tick").touch()
        (tmp_path / "tick").unlink()
    Image.fromarray(np.full((4, 4, 3), 9, np.uint8)).save(tmp_path / "7_RGB.PNG")
    assert pictures.colour_for(depth_file).shape == (4, 4, 3)
