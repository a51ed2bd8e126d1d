import socket

from transom_agent.watchdog import Watchdog


def test_the_watchdog_is_fed_once_a_second(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        watchdog = Watchdog()
        for now_s in (0, 0.5, 1.1):
            watchdog.feed(now_s)
        systemd.sendto(b"end", "notify")
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1\nWATCHDOG=1"] * 2 + [b"end"]
