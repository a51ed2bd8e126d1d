"""The socket that cameras connect to, which admits only those that are paired."""

import select
import socket
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from math import inf
from resource import RUSAGE_SELF, getrusage

import zmq
from zmq.utils.monitor import recv_monitor_message

from transom_protocol.clock import steady_s
from transom_protocol.codec import Fault, encode_message
from transom_protocol.errors import UsageError
from transom_protocol.keys import Address, KeyPair
from transom_protocol.limits import MAX_MESSAGE_BYTES
from transom_protocol.messages import ServerMessage
from transom_server.ingest.cameras import ConnectedCameras
from transom_server.ingest.peers import Peers
from transom_server.ingest.refusal_log import RefusalLog
from transom_server.ingest.track_router import TrackRouter
from transom_server.storage.errors import StorageError

TICK_S, TICK_PER_PEER_S = 0.05, 0.001
"""Between rounds of every connection and track."""
RISE_KIB = 4096
"""Of the peak of memory. It brings the next round forward, since a message may be endless."""
REST_PER_PEER_S, LONGEST_REST_S = 0.000_05, 0.015
"""With many cameras, messages are left to gather for a moment, so that workers get them in batches."""
MESSAGES_PER_TURN = 64
AUTHENTICATOR_POLL_MS = 100
QUEUED_PER_PEER = 16
WAKINGS_AT_ONCE = 4096
HANDSHAKE_S = 10
EVENTS_PER_TURN = 500
"""A flood of connections must leave time for the cameras' messages."""
WATCHED_EVENTS = zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL


class Listener:
    """One thread owns the socket. Any other queues its reply, and wakes it."""

    def __init__(
        self,
        context: zmq.SyncContext,
        address: Address,
        keys: KeyPair,
        track_router: TrackRouter,
        cameras: ConnectedCameras,
        refusal_log: RefusalLog,
    ) -> None:
        self._track_router, self._cameras, self._refusal_log = track_router, cameras, refusal_log
        self._socket = _router(context, keys)
        self._monitor = self._socket.get_monitor_socket(WATCHED_EVENTS)
        self.address = _bind(self._socket, address)
        self._peers = Peers(self.address.port, refusal_log.shed)
        self._replies = deque[tuple[bytes, bytes]]()
        self._waking, self._woken = socket.socketpair()
        self._waking.setblocking(False)
        self._wakings, self._is_woken = select.poll(), False
        self._wakings.register(self._woken, select.POLLIN)

    def run(self, stopping: threading.Event) -> None:
        poller = zmq.Poller()
        for source in (self._monitor, self._woken.fileno(), self._socket):
            poller.register(source, zmq.POLLIN)
        ticked_s, ticked_kib = -inf, 0
        try:
            while not stopping.is_set():
                poller.poll(round(TICK_S * 1000))
                rested_s = steady_s() + min(REST_PER_PEER_S * len(self._peers), LONGEST_REST_S)
                messages = [*islice(self._waiting_messages(), MESSAGES_PER_TURN)]
                self._note_events()  # After those came, so that each one's connection is known.
                for message in messages:
                    self._receive(*message)
                is_due = steady_s() - ticked_s >= TICK_S + min(TICK_PER_PEER_S * len(self._peers), 1)
                if (peak_kib := getrusage(RUSAGE_SELF).ru_maxrss) > ticked_kib + RISE_KIB or is_due:
                    self._tick()
                    ticked_s, ticked_kib = steady_s(), peak_kib
                self._send_replies(until_s=rested_s if len(messages) < MESSAGES_PER_TURN else -inf)
        finally:
            self._track_router.end_all_tracks(steady_s())
            self._socket.disable_monitor()
            self._socket.close(linger=0)  # Agents move on now, while the workers finish.
            self._waking.close()
            self._woken.close()

    def _waiting_messages(self) -> Iterator[list[zmq.Frame]]:
        with suppress(zmq.Again):
            while True:
                yield self._socket.recv_multipart(zmq.DONTWAIT, copy=False)

    def _receive(self, route: zmq.Frame, body: zmq.Frame, *extra: zmq.Frame) -> None:
        # The authenticator sets User-Id; the route and the body are the peer's to choose.
        key, fd = str(body.get("User-Id")), int(body.get(zmq.SRCFD))
        now_s = steady_s()
        self._peers.delivered(fd, key, now_s)
        if (camera := self._cameras.camera_with(key)) is None:
            return
        reply = partial(self._reply, route.bytes)
        if extra:
            self._refusal_log.refuse_message(camera, Fault.MALFORMED, "a message has one part")
            self._peers.cut(fd)
        else:
            self._track_router.receive(
                camera, body.bytes, reply, now_s, held_up=self._peers.is_held_up(fd, now_s)
            )

    def _reply(self, route: bytes, message: ServerMessage) -> None:
        self._replies.append((route, encode_message(message)))
        if not self._is_woken:
            self._is_woken = True
            with suppress(OSError):  # It has stopped.
                self._waking.send(b"!")

    def _send_replies(self, until_s: float) -> None:
        """Those that wait, and any that come by then."""
        while self._wakings.poll(int(1000 * max(until_s - steady_s(), 0))):
            self._woken.recv(WAKINGS_AT_ONCE)
            self._is_woken = False
            for _ in range(len(self._replies)):
                route, body = self._replies.popleft()
                self._socket.send(route, zmq.SNDMORE)
                self._socket.send(body)
            if steady_s() >= until_s:
                return

    def _note_events(self) -> None:
        with suppress(zmq.Again):
            for _ in range(EVENTS_PER_TURN):
                event = recv_monitor_message(self._monitor, zmq.DONTWAIT)
                self._note_event(event["event"], int(event["value"]))

    def _note_event(self, event: int, fd: int) -> None:
        if event == zmq.EVENT_ACCEPTED:
            self._peers.opened(fd)
        elif event == zmq.EVENT_DISCONNECTED:
            self._peers.closed(fd)
        else:
            line = "a handshake failed: a camera has another server's key, or the peer is no camera"
            self._refusal_log.refuse_connection("handshake", line)

    def _tick(self) -> None:
        self._track_router.end_silent_tracks(steady_s())
        for fd in self._peers.revoked(self._cameras.camera_with):
            self._refusal_log.refuse_connection("revoked", "cut off a revoked camera")
            self._peers.cut(fd)
        while (hoarder := self._peers.hoarder()) is not None:
            self._refusal_log.refuse_connection("endless_message", "cut off a camera in an endless message")
            self._peers.cut(hoarder)


def _router(context: zmq.SyncContext, keys: KeyPair) -> zmq.SyncSocket:
    router = context.socket(zmq.ROUTER)
    router.curve_server = True
    router.curve_secretkey = keys.secret
    router.zap_domain = b"transom"
    # ZeroMQ hangs up without a word beyond this, so leave room to refuse with a reason.
    router.maxmsgsize = 2 * MAX_MESSAGE_BYTES
    router.rcvhwm = QUEUED_PER_PEER
    router.handshake_ivl = HANDSHAKE_S * 1000
    # Frees the connection of a camera that lost power.
    router.tcp_keepalive, router.tcp_keepalive_idle, router.tcp_keepalive_intvl = 1, 10, 5
    return router


def _bind(router: zmq.SyncSocket, address: Address) -> Address:
    router.ipv6 = address.is_ipv6
    try:
        host = address.host if address.is_ipv6 else socket.gethostbyname(address.host)
        router.bind(f"tcp://{Address(host, address.port)}")
    except (zmq.ZMQError, OSError, UnicodeError) as error:
        router.disable_monitor()
        raise UsageError(f"cannot listen for cameras on {address}: {error}") from error
    return Address.parse(router.getsockopt_string(zmq.LAST_ENDPOINT))


class Authenticator:
    """CURVE proves a key, but by itself would admit any. A ZAP handler: https://rfc.zeromq.org/spec/27/

    Must exist before the socket binds, and has its own thread, since it may wait for the database.
    """

    def __init__(self, context: zmq.SyncContext, cameras: ConnectedCameras, refusal_log: RefusalLog) -> None:
        self._cameras, self._refusal_log = cameras, refusal_log
        self._socket = context.socket(zmq.REP)
        self._socket.bind("inproc://zeromq.zap.01")

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            if self._socket.poll(AUTHENTICATOR_POLL_MS):
                version, request, _domain, host, _routing_id, _mechanism, key = self._socket.recv_multipart()
                status = b"200" if self._admits(key.hex(), host.decode()) else b"400"
                self._socket.send_multipart([version, request, status, b"", key.hex().encode(), b""])

    def _admits(self, key: str, host: str) -> bool:
        if self._cameras.camera_with(key) is None and self._cameras.is_current:
            with suppress(StorageError):
                self._cameras.refresh()  # It may have been paired this instant.
        if self._cameras.camera_with(key) is not None:
            return True
        advice = f"if it is yours, run: transom cameras add NAME {key}"
        self._refusal_log.refuse_connection("unpaired", f"refused an unpaired camera at {host}; {advice}")
        return False
