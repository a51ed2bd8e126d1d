import numpy as np

from transom_agent.frame import Frame, Trouble
from transom_agent.health import HealthMonitor
from transom_protocol.camera import Intrinsics
from transom_protocol.codec import decode_from_agent, encode_message


def test_health_follows_the_sensor_into_trouble_and_out():
    depth_mm = np.zeros((64, 64), np.uint16)
    depth_mm[:16] = 900
    frame, monitor = Frame(depth_mm, Intrinsics(500, 500, 32, 32)), HealthMonitor()
    for number in range(100):
        monitor.note(frame, number / 20)
    health = monitor.report(3, now_s=4.99)
    assert (health.frames_per_s, health.valid_depth, health.dropped_crops) == (20, 0.25, 3)

    monitor.note(Trouble("unplugged", "plug it in " * 99), 9)
    health = decode_from_agent(encode_message(monitor.report(0, now_s=9)))
    assert health.frames_per_s == 0
    assert health.trouble.startswith("unplugged; plug it in")

    monitor.note(frame, 10)
    assert monitor.report(0, now_s=10).trouble is None
