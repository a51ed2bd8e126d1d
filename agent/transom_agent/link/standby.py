"""Looks for a better server, while the agent stays with one that cannot store its visits."""

from collections.abc import Sequence

from msgspec.structs import replace

from transom_agent.link.connection import Connection, LinkError
from transom_protocol.keys import Contact, KeyPair
from transom_protocol.messages import Alive, Health


class Standby:
    def __init__(self, servers: Sequence[Contact], keys: KeyPair) -> None:
        self._servers, self._keys = servers, keys
        self._connections: dict[Contact, Connection] = {}

    def find_ready(self, health: Health) -> Contact | None:
        """A server that has answered since the last call that it is ready. Asks again, and does not wait."""
        for server in self._servers:
            try:
                if server not in self._connections:
                    self._connections[server] = Connection(server, self._keys)
                connection = self._connections[server]
                if any(isinstance(reply, Alive) and reply.ready for reply in connection.receive(0)):
                    return server
                connection.send(replace(health, standby=True))
            except LinkError:
                if failed := self._connections.pop(server, None):
                    failed.close()
        return None

    def close(self) -> None:
        """Until `find_ready` is called again."""
        while self._connections:
            self._connections.popitem()[1].close()
