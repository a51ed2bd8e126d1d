"""Runs the real Kinect binding against libfreenect's fake device."""

from pathlib import Path

import pytest


def fakenect_environment(dump):
    """The variables that make a process see the dump as a Kinect. Skips the test without fakenect."""
    pytest.importorskip("freenect")
    fake = next(Path("/usr/lib").glob("*/fakenect/libfreenect.so.0.5"), None)
    if fake is None:
        pytest.skip("fakenect (libfreenect-bin) is not installed")
    return {"LD_PRELOAD": f"{fake} {fake.parent.parent / fake.name}", "FAKENECT_PATH": str(dump)}


def capture_processes(parent_pid):
    """The ids of a process's capture children."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_child = f"\nPPid:\t{parent_pid}\n" in (process / "status").read_text()
            if is_child and b"sensors.capture" in (process / "cmdline").read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found
