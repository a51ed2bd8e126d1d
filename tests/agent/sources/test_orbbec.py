"""Through the maker's own SDK, in the driver's own process."""

import struct

import cv2
import numpy as np
import pytest

from tests.agent.sources.orbbec_rig import GEMINI_335, SERIAL, orbbec_environment, record
from tests.agent.sources.writers import dome
from transom_agent.doctor.sensor import SensorError, frames_until_failure
from transom_agent.sources.options import ReadOptions

HEAD = dome()
WALL_MM = np.full_like(HEAD.depth_mm, 1000)
NOISE_FILTER, DEPTH_BY_CAMERA, DEPTH_UNIT = 24, 85, 176
"""The SDK's numbers for three of a Gemini's properties."""


@pytest.fixture
def seen(tmp_path, monkeypatch):
    """The first frame of a camera that sends these streams; the first with each of its pictures."""

    def seen(streams, source="orbbec", infrared=False, **camera):
        bag = record(tmp_path / "a.bag", HEAD.intrinsics, [streams] * 90, **camera)
        for name, value in orbbec_environment(bag).items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(tmp_path)

        def is_whole(frame):
            pictures = {"colour": frame.colour, "ir": frame.infrared}
            return all(picture is not None for name, picture in pictures.items() if name in streams)

        frames = frames_until_failure(source, ReadOptions(infrared=infrared))
        frame = next(filter(is_whole, frames))
        frames.close()
        return frame

    return seen


def test_a_femto_gives_depth_intrinsics_and_infrared_and_leaves_no_log(seen, tmp_path):
    glow = np.where(HEAD.depth_mm, 4000, 1000).astype(np.uint16)
    streams = {"depth": ("mono16", HEAD.depth_mm), "ir": ("mono16", glow), "colour": ("rgb8", HEAD.colour)}
    frame = seen(streams, f"orbbec:{SERIAL}", infrared=True)
    np.testing.assert_array_equal(frame.depth_mm, HEAD.depth_mm)
    assert frame.intrinsics == HEAD.intrinsics
    assert frame.colour_registered
    np.testing.assert_array_equal(frame.infrared, glow)
    # The SDK makes this folder unless it has our settings, which also keep it from searching the network.
    assert not (tmp_path / "Log").exists()


def test_a_gemini_s_own_unit_is_applied_and_its_dotted_infrared_left_out(seen):
    properties = [(DEPTH_BY_CAMERA, struct.pack("<i", 1)), (DEPTH_UNIT, struct.pack("<f", 0.25))]
    # Without a stereo calibration, which this bag lacks, that filter blanks frames and then crashes.
    properties.append((NOISE_FILTER, struct.pack("<i", 0)))
    streams = {"depth": ("mono16", HEAD.depth_mm * 4), "left ir": ("mono8", HEAD.colour[..., 0])}
    frame = seen(streams, infrared=True, product=GEMINI_335, properties=properties)
    assert frame.infrared is None
    np.testing.assert_array_equal(frame.depth_mm, HEAD.depth_mm)


@pytest.mark.parametrize("encoding", ["rgb8", "mjpg"])
def test_colour_is_mapped_across_the_baseline(encoding, seen):
    frame = seen({"depth": ("mono16", WALL_MM), "colour": (encoding, HEAD.colour)}, baseline_mm=50)
    assert abs(frame.colour[:, :-15].astype(int) - HEAD.colour[:, 15:]).mean() < 2  # 50 mm at 1 m is 15 px.
    assert not frame.colour[:, -15:].any()


def test_the_lens_s_distortion_is_undone_as_opencv_undoes_it(seen):
    k1, k2, k3, k4, k5, k6, p1, p2 = terms = (0.5, 0.1, 0.01, 2.5, 0.2, 0.05, 0.02, -0.03)
    numbered = np.arange(500, 500 + WALL_MM.size, dtype=np.uint16).reshape(WALL_MM.shape)
    lens = HEAD.intrinsics
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    bend = np.array([k1, k2, p1, p2, k3, k4, k5, k6])
    maps = cv2.initUndistortRectifyMap(matrix, bend, None, matrix, numbered.shape[::-1], cv2.CV_32FC1)
    wanted = cv2.remap(numbered, *maps, cv2.INTER_NEAREST)
    assert (wanted != numbered).mean() > 0.7
    assert (seen({"depth": ("mono16", numbered)}, distortion=terms).depth_mm == wanted).mean() > 0.999


def test_another_serial_number_is_missed_by_name(seen):
    with pytest.raises(SensorError, match=f"the Orbbec 999 is not among {SERIAL}"):
        seen({"depth": ("mono16", WALL_MM)}, "orbbec:999")


def test_with_no_camera_the_cause_is_given_with_what_the_sdk_printed():
    pytest.importorskip("pyorbbecsdk")
    with pytest.raises(SensorError, match=r"(?s)the Orbbec (was not found|999 is not).*\n  driver: "):
        next(frames_until_failure("orbbec:999", ReadOptions()))
