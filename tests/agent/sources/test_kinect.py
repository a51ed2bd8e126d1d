import os
import select
import signal
import subprocess
import sys
import time
from itertools import islice

import numpy as np
import pytest

from tests.agent.sources.fakenect_rig import capture_processes, fakenect_environment
from tests.agent.sources.writers import dome, fakenect
from transom_agent.frame import Frame, Trouble
from transom_agent.sources.opening import is_sensor, open_source
from transom_agent.sources.options import KinectDepth, ReadOptions
from transom_agent.sources.paths import read_frames
from transom_agent.sources.sensors.kinect import FrameAssembler
from transom_protocol.errors import UsageError

PATIENCE_S = 90


@pytest.fixture
def dump(tmp_path, monkeypatch):
    for name, value in fakenect_environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    return fakenect(tmp_path, [dome()], repeats=900)


def until(source, wanted):
    deadline_s = time.monotonic() + PATIENCE_S
    for reading in source:
        if wanted(reading):
            return reading
        assert time.monotonic() < deadline_s, reading
    raise AssertionError("a live source ended")


def next_frame(source):
    return until(source, lambda reading: isinstance(reading, Frame))


def trouble_with(source, words):
    return until(source, lambda reading: isinstance(reading, Trouble) and words in reading.cause)


def test_the_binding_gives_the_frames_that_the_dump_holds(dump):
    with open_source("kinect") as source:
        frame = until(source, lambda reading: isinstance(reading, Frame) and reading.colour is not None)
    on_disk = next(read_frames(dump))
    assert is_sensor(source.name)
    assert frame.intrinsics == on_disk.intrinsics
    np.testing.assert_array_equal(frame.depth_mm, on_disk.depth_mm)
    np.testing.assert_array_equal(frame.colour, on_disk.colour)
    assert not capture_processes(os.getpid())


def test_a_slow_reader_gets_the_newest_frame_and_no_backlog(dump):
    with open_source("kinect", ReadOptions(colour=False)) as source:
        before = next_frame(source)
        time.sleep(2)
        times_s = [frame.time_s for frame in islice(source.frames(), 3)]
    assert times_s == sorted(set(times_s))
    assert times_s[1] - before.time_s > 1


@pytest.mark.parametrize(("blow", "symptom"), [(signal.SIGSTOP, "hung"), (signal.SIGKILL, "lost its driver")])
def test_it_recovers_from_a_driver_that_hangs_or_dies(blow, symptom, dump):
    with open_source("kinect") as source:
        before = next_frame(source)
        (pid,) = capture_processes(os.getpid())
        os.kill(pid, blow)
        assert trouble_with(source, symptom).advice
        assert next_frame(source).time_s > before.time_s
        assert pid not in capture_processes(os.getpid())


def test_a_stream_that_ends_is_a_disconnection(dump):
    index = dump / "INDEX.txt"
    index.write_text("".join(index.read_text().splitlines(keepends=True)[:20]))
    with open_source("kinect") as source:
        trouble_with(source, "was disconnected")
        assert next_frame(source).depth_mm.any()


def test_a_second_kinect_is_missed_by_number(dump):
    with open_source("kinect:1") as source:
        assert "numbered 1" in trouble_with(source, "not found").cause


def test_the_driver_ends_with_a_parent_that_is_killed(dump):
    script = (
        "from transom_agent.sources.opening import is_sensor, open_source\n"
        "for _ in open_source('kinect').frames(): print(flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        try:
            parent.stdout.readline()
            child = os.pidfd_open(*capture_processes(parent.pid))
        finally:
            parent.kill()
    ended, _, _ = select.select([child], [], [], 20)
    os.close(child)
    assert ended


def test_a_device_is_chosen_by_number_only():
    with pytest.raises(UsageError, match="kinect:1"):
        open_source("kinect:left")


@pytest.mark.parametrize(
    ("mode", "focal_px"), [(KinectDepth.MILLIMETRES, 575.8), (KinectDepth.REGISTERED, 525)]
)
def test_millimetre_modes_copy_the_driver_s_buffers(mode, focal_px):
    assembler, buffer = FrameAssembler(mode, ReadOptions()), np.full((480, 640), 900, np.uint16)
    assembler.on_depth(None, buffer, 0)
    buffer[:] = 0
    assert (assembler.frames[0].depth_mm == 900).all()
    assert assembler.frames[0].intrinsics.fx == focal_px


def test_libfreenect_is_asked_for_the_camera_and_not_the_motor():
    freenect = pytest.importorskip("freenect")
    script = (
        "import ctypes\n"
        "from transom_agent.sources.sensors import kinect\n"
        "if context := kinect.camera_context():\n"
        "    print(ctypes.CDLL(None).freenect_enabled_subdevices(kinect.pointer(context)))"
    )
    enabled = subprocess.check_output([sys.executable, "-c", script])
    if not enabled:
        pytest.skip("libusb does not start here")
    assert int(enabled) == freenect.DEVICE_CAMERA
