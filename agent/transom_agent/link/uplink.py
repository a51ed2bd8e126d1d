"""Keeps a connection to one of the servers, on a thread of its own so that frames never wait for it."""

import logging
import socket
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from itertools import count
from math import inf

from msgspec.structs import replace

from transom_agent.link.connection import Connection, LinkError, NotPaired
from transom_agent.link.missed import MissedVisits
from transom_agent.link.outbox import Outbox
from transom_agent.link.reports import KeptReports, shifted
from transom_agent.link.server_clock import ServerClock
from transom_agent.link.standby import Standby
from transom_protocol.clock import steady_s
from transom_protocol.keys import Contact, KeyPair
from transom_protocol.limits import HEARTBEAT_EVERY_S, LOSSLESS_QUIET_AFTER_S, QUIET_AFTER_S
from transom_protocol.log_once import LogOnce
from transom_protocol.messages import (
    AgentMessage,
    Alive,
    Attempt,
    DoorReport,
    Health,
    MissedVisit,
    Mode,
    Receipt,
    Refused,
    Report,
    ServerMessage,
    Sighting,
    Stored,
    TrackClosed,
    Verdict,
)

log = logging.getLogger(__name__)

RETRY_ROUND_S = 1.0
"""The pauses in one round of all the servers add up to this."""
FAREWELL_S = 1.0
"""How long a stopping agent waits for its last messages to arrive."""
DISK_PATIENCE_S = 0.5


class Uplink:
    """`health` makes a heartbeat from the number of crops dropped so far, and the steady clock.

    A `patient` link logs its failures, tries for ever, and leaves a server that is not ready for one that
    is. Any other raises LinkError to its caller once every server has failed, or the connection in use
    has: outcomes may then be missing.

    `on_reply` hears every reply on the link's own thread, and None when the connection is lost.
    `on_refusal` hears that a server will not have this camera. `save` is called with every heartbeat, on the
    thread that writes the reports to disk.
    """

    def __init__(
        self,
        servers: Sequence[Contact],
        keys: KeyPair,
        health: Callable[[int, float], Health],
        *,
        mode: Mode,
        patient: bool,
        reports: KeptReports | None = None,
        on_reply: Callable[[ServerMessage | None], None] = lambda _: None,
        on_refusal: Callable[[], None] = lambda: None,
        save: Callable[[], None] = lambda: None,
    ) -> None:
        self._mode, self._on_reply, self._on_refusal, self._also_save = mode, on_reply, on_refusal, save
        self._reports = reports or KeptReports()
        self._missed = MissedVisits(self._reports.add)
        self._disk = ThreadPoolExecutor(1, "disk")
        self._alive: Alive | None = None
        self._beat_due_s = -inf
        self._servers, self._keys, self._health, self._patient = servers, keys, health, patient
        self._changed = threading.Condition()
        self._outbox = Outbox(lossless=mode is Mode.LOSSLESS)
        self._paces_s: dict[int, float] = {}
        self._verdicts: list[Verdict] = []
        self._connected = False
        self._server_is_ready = True
        self._server_clock = ServerClock()
        self._failure: Exception | None = None
        self._warnings = LogOnce(log)
        self._stopping = threading.Event()
        self._bell, self._bell_pull = socket.socketpair()
        self._bell_pull.setblocking(False)
        self._thread = threading.Thread(target=self._run, name="uplink", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        with self._changed:
            self._changed.wait_for(self._is_settled, FAREWELL_S)
        self._stopping.set()
        self._ring()
        self._thread.join()
        self._missed.lose_link()
        self._disk.submit(self._save)
        self._disk.shutdown()
        self._bell.close()
        self._bell_pull.close()

    def send(self, message: AgentMessage) -> None:
        """Its times are on this host's steady clock. They leave on the server's."""
        with self._changed:
            self._outbox.put(message, steady_s())
            self._missed.note_sent(message, steady_s())
        self._ring()

    def report(self, report: Report, *, durably: bool = False) -> None:
        """It is kept until a server has it. `durably` waits until it is on disk, unless that is very slow."""
        self._reports.add(report)
        wait([self._disk.submit(self._save)], DISK_PATIENCE_S if durably else 0)
        self._ring()

    def beat(self) -> None:
        """Send a heartbeat now."""
        self._beat_due_s = -inf
        self._ring()

    def pace_s(self, track: int) -> float:
        """The time that the server wants between this track's crops."""
        return self._paces_s.get(track, 0.0)

    def take_verdicts(self) -> list[Verdict]:
        """Those received since the last call, in an order that does not depend on the server's threads."""
        with self._changed:
            if self._failure:
                raise self._failure
            verdicts, self._verdicts = self._verdicts, []
        return sorted(verdicts, key=lambda verdict: (verdict.time_s, verdict.track))

    def wait_until_connected(self) -> None:
        self._wait_for(lambda: self._connected)

    def wait_until_settled(self) -> None:
        """Until the server has answered everything sent, or can no longer do so."""
        self._wait_for(self._is_settled)

    def _is_settled(self) -> bool:
        return self._outbox.is_settled or not self._connected

    def _wait_for(self, condition: Callable[[], bool]) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._failure or condition())
            if self._failure:
                raise self._failure

    def _save(self) -> None:
        self._reports.save()
        self._also_save()

    def _ring(self) -> None:
        with suppress(BlockingIOError):
            self._bell_pull.send(b"!")

    def _run(self) -> None:
        turn = 0
        for attempt in count(1):
            server = self._servers[turn]
            others = [each for each in self._servers if each != server and self._patient]
            try:
                with (
                    closing(Connection(server, self._keys)) as connection,
                    closing(Standby(others, self._keys)) as standby,
                ):
                    better = self._converse(connection, standby)
                if better:
                    self._lose(LinkError(server, f"is left for the one at {better.address}"), tried_all=False)
                    turn = self._servers.index(better)
                    continue
            except LinkError as error:
                self._lose(error, tried_all=attempt >= len(self._servers))
                turn = (turn + 1) % len(self._servers)
            except Exception as bug:  # noqa: BLE001 - raised again in the loop, which must not run on unheard
                with self._changed:
                    self._failure = bug
                    self._changed.notify_all()
            self._disk.submit(self._save)
            if self._failure or self._stopping.wait(RETRY_ROUND_S / len(self._servers)):
                return

    def _converse(self, connection: Connection, standby: Standby) -> Contact | None:
        """Until the link is stopped, or there is a better server to return."""
        heard_s = self._beat_due_s = steady_s()
        while not self._stopping.is_set():
            if steady_s() >= self._beat_due_s:
                self._beat_due_s = steady_s() + HEARTBEAT_EVERY_S
                connection.send(health := self._health(self._outbox.dropped_crops, steady_s()))
                if self._server_is_ready:
                    standby.close()
                elif better := standby.find_ready(health):
                    return better
                self._disk.submit(self._save)
            for message in self._due():
                if converted := self._on_server_clock(message):
                    connection.send(converted)
            for reply in connection.receive(
                max(0, self._beat_due_s - steady_s()), wake_fd=self._bell.fileno()
            ):
                heard_s = steady_s()
                self._hear(reply, connection.server)
                self._on_reply(reply)
            with suppress(BlockingIOError):
                self._bell.recv(4096, socket.MSG_DONTWAIT)
            quiet_s = (
                LOSSLESS_QUIET_AFTER_S if self._connected and self._mode is Mode.LOSSLESS else QUIET_AFTER_S
            )
            if steady_s() - heard_s > quiet_s:
                raise LinkError(connection.server, f"has not answered for {quiet_s:.0f} s")
        return None

    def _due(self) -> list[AgentMessage]:
        with self._changed:
            self._changed.notify_all()  # Waiters look once the lock is free, after stale messages have gone.
            if (alive := self._alive) and alive.ready and alive.opens_doors:
                for report in self._reports.due(steady_s(), with_events=bool(alive.notice)):
                    self._outbox.put(report, steady_s())
            return self._outbox.take(steady_s()) if self._connected else []

    def _on_server_clock(self, message: AgentMessage) -> AgentMessage | None:
        """None if it means nothing without its time, and the server has not told its own."""
        convert = self._server_clock.convert
        match message:
            case Sighting(captured_s=float(captured_s)):
                return replace(message, captured_s=convert(captured_s))
            case Attempt() | MissedVisit() | DoorReport() if convert(0) is None:
                return None
            case Attempt():
                return replace(message, read_s=convert(message.read_s))
            case MissedVisit() | DoorReport() if (offset_s := convert(0)) is not None:
                return shifted(message, offset_s)
        return message

    def _hear(self, reply: ServerMessage, server: Contact) -> None:
        with self._changed:
            self._outbox.answer(reply)
            self._missed.note_reply(reply)
            match reply:
                case Alive():
                    self._hear_alive(reply, server)
                case Receipt(track) if reply.pace_s:
                    self._paces_s[track] = reply.pace_s
                case Receipt(track) | TrackClosed(track):
                    self._paces_s.pop(track, None)
                case Stored():
                    self._reports.note_stored(reply.id)
                case Verdict():
                    self._verdicts.append(reply)
                case Refused(reason, detail):
                    error = LinkError(server, f"refused a message as {reason}: {detail}")
                    if not (self._connected and self._patient):
                        raise error
                    self._warnings.warning(reason, "%s", error)
            self._changed.notify_all()

    def _hear_alive(self, alive: Alive, server: Contact) -> None:
        if not self._connected:
            log.info("connected to the server at %s", server.address)
            self._connected = True
            self._warnings.end()
        if alive.clock_s is not None:
            self._server_clock.note(alive.clock_s, steady_s())
        if self._server_is_ready and not alive.ready:
            log.warning("the server at %s cannot store visits: see its log", server.address)
        self._server_is_ready, self._alive = alive.ready, alive

    def _lose(self, error: LinkError, *, tried_all: bool) -> None:
        with self._changed:
            if not self._patient and (self._connected or tried_all):
                self._failure = error
            else:
                self._warnings.warning(str(error), "%s", error)
            self._connected, self._server_is_ready, self._server_clock = False, True, ServerClock()
            self._paces_s.clear()
            self._outbox.expect_nothing()
            self._reports.expect_nothing()
            self._missed.lose_link()
            self._alive = None
            self._changed.notify_all()
        if isinstance(error, NotPaired):
            self._on_refusal()
        self._on_reply(None)
