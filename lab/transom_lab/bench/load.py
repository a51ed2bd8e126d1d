"""Many live cameras at once, against a real server: how long does a name take?"""

import heapq
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from math import inf
from typing import Any, NamedTuple

import numpy as np
import zmq

from transom_agent.link.connection import dealer
from transom_lab.bench.cast import FPS, Visitor
from transom_lab.bench.figure import BenchFigure
from transom_protocol.codec import decode_crop, decode_from_server, encode_message
from transom_protocol.keys import Contact, KeyPair
from transom_protocol.limits import HEARTBEAT_EVERY_S
from transom_protocol.messages import Health, Mode, Receipt, Sighting, TrackEnd
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Face

VISIT_EVERY_S = 5
PROMPT_S = 0.5
CONNECTING_S = 2
READABLE = int(zmq.POLLIN)


@dataclass(frozen=True, eq=False)
class PlannedVisit:
    camera: str
    start_s: float
    """From the start of the run."""
    visitor: Visitor
    usable_s: float
    """When the first face that passes the gate is due to be sent, from the start of the visit."""


class Start(NamedTuple):
    """When a run began, by two clocks."""

    monotonic_s: float
    unix_s: float


def visits_by(visitors: Sequence[Visitor], doors: int, each: int) -> list[PlannedVisit]:
    """The visitors take turns, and so do the doors."""
    usable_s = [_first_usable_s(visitor) for visitor in visitors]
    return [
        PlannedVisit(
            f"door {n % doors}",
            n * VISIT_EVERY_S / doors,
            visitors[n % len(visitors)],
            usable_s[n % len(visitors)],
        )
        for n in range(doors * each)
    ]


def play(visits: Sequence[PlannedVisit], server: Contact, cameras: Mapping[str, KeyPair]) -> Start:
    """All cameras on one thread, so that they take little of the cores that they share with the server."""
    start = Start(time.monotonic() + CONNECTING_S, time.time() + CONNECTING_S)
    end_s = visits[-1].start_s + VISIT_EVERY_S
    with zmq.Context() as context, ExitStack() as stack:
        sockets = {name: stack.enter_context(dealer(context, server, keys)) for name, keys in cameras.items()}
        plays = [_visit(sockets[visit.camera], track, visit) for track, visit in enumerate(visits)]
        for number, socket in enumerate(sockets.values()):
            socket.linger = 0
            socket.connect(f"tcp://{server.address}")
            plays.append(_heartbeats(socket, number / len(sockets) - 1, end_s))
        for due_s in heapq.merge(*plays):  # Each goes on when the time that it last yielded has come.
            if (wait_s := start.monotonic_s + due_s - time.monotonic()) > 0:
                time.sleep(wait_s)
    return start


def outcomes(
    visits: Sequence[PlannedVisit], start: Start, events: Iterable[tuple[dict[str, Any], float]]
) -> Iterator[BenchFigure]:
    """Events come with the time they were heard. An enrolled visitor who is never named waits for ever."""
    waits_s, wrong = {visit: inf for visit in visits if visit.visitor.name}, 0
    for event, heard_s in events:
        if event["person"]:
            began_s = datetime.fromisoformat(event["started_at"]).timestamp() - start.unix_s
            at_door = (visit for visit in visits if visit.camera == event["camera"])
            visit = min(at_door, key=lambda visit: abs(visit.start_s - began_s))
            if event["person"] == visit.visitor.name:
                wait_s = heard_s - start.monotonic_s - visit.start_s - visit.usable_s
                waits_s[visit] = min(waits_s[visit], wait_s)
            else:
                wrong += 1

    doors, waits = len({visit.camera for visit in visits}), np.array([*waits_s.values()])
    yield BenchFigure(
        f"{doors} busy doors: named, of {len(waits)} enrolled visitors", int((waits < inf).sum()), ""
    )
    yield BenchFigure(f"  wrong names, to them or to {len(visits) - len(waits)} strangers", wrong, "")
    if len(waits):
        yield BenchFigure(
            f"  named within {PROMPT_S} s of the first usable face",
            100 * float((waits <= PROMPT_S).mean()),
            "%",
        )
        for what, share in (("median", 0.5), ("95th percentile", 0.95)):
            if (wait_s := float(np.quantile(waits, share, method="inverted_cdf"))) < inf:
                yield BenchFigure(f"  first usable face to name, {what}", wait_s, "s")


def _visit(socket: zmq.SyncSocket, track: int, visit: PlannedVisit) -> Iterator[float]:
    """Sends ready-made crops, and as few as an agent would."""
    sent_s, pace_s = -inf, 0.0
    for number, crop in enumerate(visit.visitor.walk):
        yield visit.start_s + (time_s := number / FPS)
        while int(socket.get(zmq.EVENTS)) & READABLE:
            reply = decode_from_server(socket.recv())
            if isinstance(reply, Receipt) and reply.track == track:
                pace_s = reply.pace_s
        if time_s - sent_s >= pace_s:
            socket.send(encode_message(Sighting(track, Mode.LIVE, time_s, crop)))
            sent_s = time_s
    socket.send(encode_message(TrackEnd(track)))


def _heartbeats(socket: zmq.SyncSocket, first_s: float, end_s: float) -> Iterator[float]:
    for due_s in np.arange(first_s, end_s, HEARTBEAT_EVERY_S).tolist():
        yield due_s
        socket.send(encode_message(Health("bench", FPS, 1)))


def _first_usable_s(visitor: Visitor) -> float:
    usable = (n for n, crop in enumerate(visitor.walk) if isinstance(admit(decode_crop(crop)), Face))
    return next(usable, 0) / FPS
