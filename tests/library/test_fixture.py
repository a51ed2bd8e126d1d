"""`paired_server`, with a program's own frames and the simulated door."""

from dataclasses import replace

from tests.daemons import eventually
from tests.recorded import enrolment_frames, walk_frames
from transom.testing import paired_server, server_toml  # noqa: F401


def test_frames_are_enrolled_and_replayed_and_work_the_simulated_lock(paired_server):  # noqa: F811
    paired_server.enroll("Ada", (replace(frame, time_s=0) for frame in enrolment_frames("sim-a")))
    assert [visit["person"] for visit in paired_server.replay(*walk_frames("sim-a"))] == ["Ada"]

    door = paired_server.door
    assert not door.is_unlocked
    door.open()
    door.close()
    door.press_exit()
    eventually(lambda: door.is_unlocked)
    assert not paired_server.present("12:34567")

    paired_server.allow("Ada")
    paired_server.disallow("Ada")
    assert paired_server.site.access.rules("test door") == []
    paired_server.forget("Ada")
    assert paired_server.site.people() == []
