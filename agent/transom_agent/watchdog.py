"""Tells systemd that the agent's loop still turns, by sd_notify(3)."""

import os
import socket
from contextlib import suppress


class Watchdog:
    """Outside a unit it does nothing."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._due_s = float("-inf")

    def feed(self, now_s: float) -> None:
        if self._address and now_s >= self._due_s:
            self._due_s = now_s + 1
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, suppress(OSError):
                systemd.sendto(b"READY=1\nWATCHDOG=1", socket.MSG_DONTWAIT, self._address)
