"""The TCP connections under the ZeroMQ socket, for two things that ZeroMQ cannot do.

It cannot close one peer's connection. And it bounds each part of a message but not their number, and
holds them all until the last arrives, so one endless message would take all memory unseen.
"""

import socket
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from transom_server.ingest.silence import Silence

MAX_UNFINISHED_BYTES = 16 * 2**20
"""Of all connections together."""

BYTES_RECEIVED = struct.Struct("128xQ")
"""`tcpi_bytes_received` in Linux's `struct tcp_info`."""


@dataclass
class _Peer:
    key: str | None = None
    has_delivered: bool = False
    finished_bytes: int = 0
    silence: Silence = field(default_factory=Silence)


class Peers:
    """By file descriptor. For one thread."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._peers: dict[int, _Peer] = {}

    def opened(self, fd: int) -> None:
        self._peers[fd] = _Peer()

    def closed(self, fd: int) -> None:
        self._peers.pop(fd, None)

    def delivered(self, fd: int, key: str, now_s: float) -> None:
        if peer := self._peers.get(fd):
            peer.key, peer.has_delivered = key, True
            peer.silence.hear(now_s)

    def is_held_up(self, fd: int, now_s: float) -> bool:
        """TCP delivers what it held through an outage, even after the sender has given up and closed."""
        return fd not in self._peers or self._peers[fd].silence.has_just_ended(now_s)

    def cut(self, fd: int) -> None:
        if self._peers.pop(fd, None):
            with suppress(OSError), self._borrowed(fd) as connection:
                connection.shutdown(socket.SHUT_RDWR)

    def revoked(self, is_paired: Callable[[str], object]) -> list[int]:
        return [fd for fd, peer in self._peers.items() if peer.key and not is_paired(peer.key)]

    def hoarder(self) -> int | None:
        """If unfinished messages take too much memory, the connection with the most."""
        unfinished = {}
        for fd, peer in self._peers.items() if sys.platform == "linux" else ():
            with suppress(OSError, struct.error), self._borrowed(fd) as connection:
                info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, BYTES_RECEIVED.size)
                (received,) = BYTES_RECEIVED.unpack(info)
                if peer.has_delivered:
                    peer.finished_bytes, peer.has_delivered = received, False
                unfinished[fd] = received - peer.finished_bytes
        if sum(unfinished.values()) <= MAX_UNFINISHED_BYTES:
            return None
        return max(unfinished, key=unfinished.__getitem__)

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
