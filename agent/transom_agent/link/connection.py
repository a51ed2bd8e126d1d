"""One connection to one server. It fails with the cause, where ZeroMQ would retry in silence."""

from collections.abc import Iterator
from contextlib import suppress

import zmq
from zmq.utils.monitor import recv_monitor_message

from transom_protocol.codec import DecodeError, decode_from_server, encode_message
from transom_protocol.errors import TransomError
from transom_protocol.keys import Contact, KeyPair
from transom_protocol.limits import MAX_MESSAGE_BYTES
from transom_protocol.messages import AgentMessage, ServerMessage

_WRONG_SERVER = "broke off the handshake: it is not a Transom server, or its key is not the one paired with"
_FAILURES = {
    zmq.Event.HANDSHAKE_FAILED_AUTH: (
        "refused this camera, which is not paired or was revoked. To pair it, run on the server: "
        "transom cameras add NAME {key}"
    ),
    zmq.Event.HANDSHAKE_FAILED_NO_DETAIL: _WRONG_SERVER,
    zmq.Event.HANDSHAKE_FAILED_PROTOCOL: _WRONG_SERVER,
    zmq.Event.CONNECT_RETRIED: "cannot be reached: is `transom serve` running there?",
    zmq.Event.DISCONNECTED: "closed the connection",
}


class LinkError(TransomError):
    """The server cannot be reached, or will not have this camera."""

    def __init__(self, server: Contact, cause: str) -> None:
        super().__init__(f"the server at {server.address} {cause}")


class NotPaired(LinkError):
    """It was never paired with that server, or was revoked."""


def dealer(context: zmq.SyncContext, server: Contact, keys: KeyPair) -> zmq.SyncSocket:
    """A camera's socket, ready to connect."""
    socket = context.socket(zmq.DEALER)
    socket.curve_secretkey, socket.curve_publickey = keys.secret, keys.public
    socket.curve_serverkey = server.key
    socket.maxmsgsize = MAX_MESSAGE_BYTES
    socket.ipv6 = server.address.is_ipv6
    return socket


class Connection:
    def __init__(self, server: Contact, keys: KeyPair) -> None:
        self.server = server
        self._public_key = keys.public
        self._context = zmq.Context()
        self._socket = dealer(self._context, server, keys)
        self._monitor = self._socket.get_monitor_socket(sum(_FAILURES))
        try:
            self._socket.connect(f"tcp://{server.address}")
        except zmq.ZMQError as error:
            self.close()
            raise LinkError(server, f"cannot be reached: {error}") from error

    def send(self, message: AgentMessage) -> None:
        with suppress(zmq.Again):  # Only once the connection has failed, which `receive` reports.
            self._socket.send(encode_message(message), zmq.DONTWAIT)

    def receive(self, timeout_s: float, *, wake_fd: int | None = None) -> Iterator[ServerMessage]:
        """Wait for replies, or until `wake_fd` can be read."""
        poller = zmq.Poller()
        for source in (self._socket, self._monitor, wake_fd):
            if source is not None:
                poller.register(source, zmq.POLLIN)
        poller.poll(max(1, round(timeout_s * 1000)))
        while self._socket.poll(0):
            try:
                yield decode_from_server(self._socket.recv())
            except DecodeError as error:
                raise LinkError(self.server, f"sent a message that cannot be read: {error}") from error
        if self._monitor.poll(0):
            event = zmq.Event(recv_monitor_message(self._monitor)["event"])
            kind = NotPaired if event == zmq.Event.HANDSHAKE_FAILED_AUTH else LinkError
            raise kind(self.server, _FAILURES[event].format(key=self._public_key.hex()))

    def close(self) -> None:
        self._socket.disable_monitor()
        self._context.destroy(linger=0)
