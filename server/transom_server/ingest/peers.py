"""The TCP connections under the ZeroMQ socket, for three things that ZeroMQ cannot do.

It cannot close one peer's connection, or limit how many there are. And it bounds each part of a message but
not their number, and holds them all until the last arrives, so one endless message would take all memory.
"""

import socket
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from math import inf

from transom_protocol.limits import QUIET_AFTER_S
from transom_server.ingest.connections import surplus

MAX_ANONYMOUS = 256
"""Connections that have yet to deliver a message under a paired key."""
MAX_PER_KEY = 64

MAX_UNFINISHED_BYTES = 16 * 2**20
"""Of all connections together."""

BYTES_RECEIVED = struct.Struct("128xQ")
"""`tcpi_bytes_received` in Linux's `struct tcp_info`."""
BUFFERS_EMPTY_AFTER_S = 1.0


class Silence:
    """What arrives just after a long silence may have been sent at any time in it."""

    def __init__(self) -> None:
        self._heard_s = inf
        self._ended_s = -inf

    def hear(self, now_s: float) -> None:
        if now_s - self._heard_s > QUIET_AFTER_S:
            self._ended_s = now_s
        self._heard_s = now_s

    def has_just_ended(self, now_s: float) -> bool:
        return now_s - self._ended_s < BUFFERS_EMPTY_AFTER_S


@dataclass
class _Peer:
    key: str | None = None
    has_delivered: bool = False
    finished_bytes: int = 0
    silence: Silence = field(default_factory=Silence)


class Peers:
    """By file descriptor. For one thread."""

    def __init__(self, port: int, on_shed: Callable[[str], None]) -> None:
        """`on_shed` is given a line for the log."""
        self._port, self._on_shed = port, on_shed
        self._peers: dict[int, _Peer] = {}
        self._anonymous_hosts: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self._peers)

    def opened(self, fd: int) -> None:
        self.closed(fd)
        self._peers[fd] = _Peer()
        with suppress(OSError), self._borrowed(fd) as connection:
            self._anonymous_hosts[fd] = connection.getpeername()[0]
        self._shed(self._anonymous_hosts, MAX_ANONYMOUS)

    def closed(self, fd: int) -> None:
        self._peers.pop(fd, None)
        self._anonymous_hosts.pop(fd, None)

    def delivered(self, fd: int, key: str, now_s: float) -> None:
        if peer := self._peers.get(fd):
            peer.key, peer.has_delivered = key, True
            peer.silence.hear(now_s)
            if self._anonymous_hosts.pop(fd, None):
                same_key = (other for other, each in self._peers.items() if each.key == key)
                self._shed(dict.fromkeys(same_key, f"the key {key}"), MAX_PER_KEY)

    def is_held_up(self, fd: int, now_s: float) -> bool:
        """TCP delivers what it held through an outage, even after the sender has given up and closed."""
        return fd not in self._peers or self._peers[fd].silence.has_just_ended(now_s)

    def cut(self, fd: int) -> None:
        if fd in self._peers:
            self.closed(fd)
            with suppress(OSError), self._borrowed(fd) as connection:
                connection.shutdown(socket.SHUT_RDWR)

    def revoked(self, is_paired: Callable[[str], object]) -> list[int]:
        return [fd for fd, peer in self._peers.items() if peer.key and not is_paired(peer.key)]

    def hoarder(self) -> int | None:
        """If unfinished messages take too much memory, the connection with the most."""
        unfinished = {}
        for fd, peer in self._peers.items() if sys.platform == "linux" else ():
            if (received := _bytes_received(fd)) is not None:
                if peer.has_delivered:
                    peer.finished_bytes, peer.has_delivered = received, False
                unfinished[fd] = received - peer.finished_bytes
        if sum(unfinished.values()) <= MAX_UNFINISHED_BYTES:
            return None
        return max(unfinished, key=unfinished.__getitem__)

    def _shed(self, owners: dict[int, str], limit: int) -> None:
        if (fd := surplus(owners, limit)) is not None:
            self._on_shed(f"too many connections to the cameras' port: closing the oldest of {owners[fd]}")
            self.cut(fd)

    @contextmanager
    def _borrowed(self, fd: int) -> Iterator[socket.socket]:
        """ZeroMQ owns the descriptor, and may have closed it just now for something else to reuse."""
        connection = socket.socket(fileno=fd)
        try:
            is_tcp = connection.family in (socket.AF_INET, socket.AF_INET6)
            if not is_tcp or connection.getsockname()[1] != self._port:
                raise OSError("no longer a camera's connection")
            yield connection
        finally:
            connection.detach()


def _bytes_received(fd: int) -> int | None:
    """Asked of every connection many times a second, so with no check of whose it is. `cut` makes that."""
    try:
        connection = socket.SocketType(socket.AF_INET, socket.SOCK_STREAM, 0, fd)
        try:
            info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, BYTES_RECEIVED.size)
        finally:
            connection.detach()
        return int(BYTES_RECEIVED.unpack(info)[0])
    except (OSError, struct.error):
        return None
