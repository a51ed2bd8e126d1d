import re
import sys
from pathlib import Path

import numpy as np
import pytest

from transom_agent import Frame, ReadOptions, Trouble
from transom_agent.doctor.sensor import SensorError, frames_until_failure
from transom_agent.sources.opening import is_sensor, open_source
from transom_agent.sources.sensors.sensor import sensor_names
from transom_protocol.errors import UsageError

DRIVER = """
import os, sys, time
import numpy as np
from transom_agent import Frame, Intrinsics, Sensor

def frames(device, options):
    lens, depth_mm = Intrinsics(*np.float32([300, 400, 3, 2])), np.full((4, 6), 900, np.uint16)
    if device == "noisy":
        for number in range(20_000):
            print(f"\\x1b[31mpacket {number} lost", file=sys.stderr)
        os.write(1, b"no firmware \\xff\\n")
        os.abort()
    if device == "raises":
        {}["exposure"]
    wrong = {
        "metres": Frame(depth_mm / 1000, lens),
        "array": depth_mm,
        "lens": Frame(depth_mm, Intrinsics(0.3, 0.3, 3, 2)),
        "grey": Frame(depth_mm, lens, colour=np.zeros((4, 6), np.uint8)),
    }
    while True:
        depth_mm[:] = int(device) if device.isdecimal() else 900
        yield wrong.get(device, Frame(depth_mm, lens, colour=np.zeros((4, 6, 3), np.uint8)))
        depth_mm[:] = 0
        time.sleep(0.02)

camera = Sensor("Acme", frames)
"""


@pytest.fixture(autouse=True)
def driver(tmp_path, monkeypatch):
    (tmp_path / "acme_depth.py").write_text(DRIVER)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    sys.modules.pop("acme_depth", None)
    sensor_names.cache_clear()


def test_a_module_in_the_current_folder_streams_with_the_agent_s_clock_turn_and_choice_of_colour():
    with open_source("acme_depth:camera:700", ReadOptions(colour=False, turn_deg=90)) as source:
        first, second = next(source.frames()), next(source.frames())
    np.testing.assert_array_equal(second.depth_mm, np.full((6, 4), 700))
    assert (second.intrinsics.fx, second.colour) == (400, None)
    assert second.time_s > first.time_s > 0


def test_an_installed_package_names_its_sensor_by_entry_point(tmp_path, monkeypatch):
    (package := tmp_path / "acme-1.0.dist-info").mkdir()
    (package / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(
        "[transom.sensors]\nacme = acme_depth:camera\nkinect = os:sep\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    sensor_names.cache_clear()
    with open_source("acme:650") as source:
        assert next(source.frames()).depth_mm.max() == 650
    assert sensor_names()["kinect"].startswith("transom_agent")


def test_a_path_with_a_colon_stays_a_path():
    assert is_sensor("door:one")
    Path("door:one").mkdir()
    assert not any(map(is_sensor, ["door:one", "takes/door:two", "door_12:30.mcap"]))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("acme_dpeth:camera", "No module named 'acme_dpeth'"),
        ("acme_depth:cam", "no attribute 'cam'"),
        ("acme_depth:frames", "is a function, where a transom_agent.Sensor is needed"),
    ],
)
def test_a_wrong_name_is_refused_at_once(source, cause):
    with pytest.raises(UsageError, match=cause):
        open_source(source)


@pytest.mark.parametrize(
    ("device", "cause"),
    [
        ("metres", "uint16, in millimetres"),
        ("array", "yields ndarray"),
        ("lens", "fx"),
        ("grey", "RGB"),
        ("raises", r"(?s)exposure.*driver: File .*acme_depth.py\", line \d+"),
    ],
)
def test_a_driver_s_mistake_is_named(device, cause):
    with pytest.raises(SensorError, match=cause):
        next(frames_until_failure(f"acme_depth:camera:{device}", ReadOptions()))


def test_the_last_lines_of_a_driver_that_crashes_are_logged_as_plain_text(caplog):
    with open_source("acme_depth:camera:noisy") as source:
        trouble = next(each for each in source if isinstance(each, Frame) or "lost its driver" in each.cause)
    assert isinstance(trouble, Trouble)
    assert trouble.output[-2:] == ("[31mpacket 19999 lost", "no firmware \N{REPLACEMENT CHARACTER}")
    assert len(re.findall("driver: ", caplog.text)) == len(trouble.output) < 10
