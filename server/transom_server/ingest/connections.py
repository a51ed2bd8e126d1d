"""Bounds the connections on each port, so that idle ones cannot use up the process's file descriptors."""

import resource
import socket
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from transom_protocol.errors import UsageError
from transom_protocol.keys import Address

T = TypeVar("T")

MAX_CLOSING = 32
"""Connections that were shed and that their server has yet to close. Beyond this, new ones wait."""
WANTED_DESCRIPTORS = 65_536


def surplus(owners: Mapping[T, str], limit: int) -> T | None:
    """Beyond the limit, the oldest connection of whoever has the most. So a flood sheds only itself."""
    if len(owners) <= limit:
        return None
    ((greediest, _),) = Counter(owners.values()).most_common(1)
    return next(connection for connection, owner in owners.items() if owner == greediest)


def raise_descriptor_limit() -> None:
    """ZeroMQ accepts on a thread of its own, so a burst is open for a moment before it is shed."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = WANTED_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, WANTED_DESCRIPTORS)
    if 0 <= soft < wanted:
        with suppress(ValueError):  # macOS has a lower limit than it reports.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class CappedListener(socket.socket):
    """Keeps `limit` anonymous connections and as many identified ones, and makes room for each newcomer.

    The cap is at `accept`, so it also counts those that stall in a TLS handshake. For one thread.
    """

    def __init__(self, address: Address, serves: str, limit: int, on_shed: Callable[[str], None]) -> None:
        """`on_shed` is given a line for the log."""
        family = socket.AF_INET6 if address.is_ipv6 else socket.AF_INET
        try:
            bound = socket.create_server(
                (address.host, address.port), family=family, backlog=socket.SOMAXCONN
            )
        except (OSError, UnicodeError, TypeError) as error:
            raise UsageError(f"cannot serve {serves} on {address}: {error}") from error
        super().__init__(fileno=bound.detach())
        # Connections inherit this. Without it, each answer's body waits for its headers to be acknowledged.
        self.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._serves, self._limit, self._on_shed = serves, limit, on_shed
        self._peers: dict[socket.socket, tuple[str, int]] = {}
        self._anonymous: dict[socket.socket, str] = {}
        self._identified: dict[socket.socket, str] = {}

    def accept(self) -> tuple[socket.socket, Any]:
        self._forget_closed()
        if len(self._peers) - len(self._anonymous) - len(self._identified) >= MAX_CLOSING:
            raise BlockingIOError
        connection, peer = super().accept()
        self._peers[connection] = peer[:2]
        self._add(connection, peer[0], self._anonymous)
        return connection, peer

    def identify(self, peer: tuple[str, int], owner: str) -> None:
        """The connection from this host and port has proved whose it is. No stranger can now displace it."""
        self._forget_closed()
        for connection in [each for each in self._anonymous if self._peers[each] == peer]:
            del self._anonymous[connection]
            self._add(connection, owner, self._identified)

    def _add(self, connection: socket.socket, owner: str, owners: dict[socket.socket, str]) -> None:
        owners[connection] = owner
        if shed := surplus(owners, self._limit):
            self._on_shed(f"too many connections to {self._serves}: closing the oldest of {owners.pop(shed)}")
            with suppress(OSError):
                shed.shutdown(socket.SHUT_RDWR)

    def _forget_closed(self) -> None:
        for connection in [each for each in self._peers if each.fileno() < 0]:
            for table in (self._peers, self._anonymous, self._identified):
                table.pop(connection, None)
