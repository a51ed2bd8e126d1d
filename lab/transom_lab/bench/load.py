"""Many live cameras at once, against a real server: how long does a name take?"""

import heapq
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from itertools import cycle
from math import inf
from typing import Any, NamedTuple, Self

import numpy as np
import zmq

from transom_agent.link.connection import dealer
from transom_agent.link.uplink import RETRY_ROUND_S
from transom_lab.bench.cast import FPS, Cast, Unloaded, Visitor
from transom_lab.bench.figure import BenchFigure
from transom_protocol.codec import decode_from_server, encode_message
from transom_protocol.keys import Contact, KeyPair
from transom_protocol.limits import HEARTBEAT_EVERY_S
from transom_protocol.messages import Health, Mode, Receipt, Sighting, TrackEnd

VISIT_EVERY_S = 5
PROMPT_S = 0.5
CONNECTIONS_PER_S = 200
SHORTEST_SLEEP_S = 0.004
"""Waking for each crop would cost more than sending it. The delay counts against the server."""
READABLE = int(zmq.POLLIN)


@dataclass(frozen=True, eq=False)
class PlannedVisit:
    camera: str
    start_s: float
    """From the start of the run."""
    visitor: Visitor
    unloaded: Unloaded


class Start(NamedTuple):
    """When a run begins, by two clocks."""

    monotonic_s: float
    unix_s: float

    @classmethod
    def soon(cls, cameras: int) -> Self:
        """Late enough for so many to connect."""
        connecting_s = 2 + cameras / CONNECTIONS_PER_S
        return cls(time.monotonic() + connecting_s, time.time() + connecting_s)


def visits_by(cast: Cast, doors: int, each: int) -> list[PlannedVisit]:
    """The visitors take turns, and so do the doors."""
    turns = zip(range(doors * each), cycle(cast.visitors), cycle(cast.unloaded))
    return [PlannedVisit(f"door {n % doors}", n * VISIT_EVERY_S / doors, who, how) for n, who, how in turns]


def cameras_of(visits: Iterable[PlannedVisit]) -> dict[str, KeyPair]:
    return {name: KeyPair.generate() for name in dict.fromkeys(visit.camera for visit in visits)}


def play(
    visits: Sequence[PlannedVisit],
    servers: Sequence[Contact],
    cameras: Mapping[str, KeyPair],
    start: Start,
    killed_s: float | None = None,
) -> None:
    """All cameras on one thread, so that they take little of the cores that they share with the server.

    They take the servers in turn. If the first is killed, its cameras go to the last as agents would.
    """
    end_s, sockets = visits[-1].start_s + VISIT_EVERY_S, dict[str, zmq.SyncSocket]()
    with zmq.Context() as context, ExitStack() as stack:
        context.max_sockets = 2 * len(cameras)

        def connect(name: str, server: Contact) -> None:
            sockets[name] = socket = stack.enter_context(dealer(context, server, cameras[name]))
            socket.linger = 0
            socket.connect(f"tcp://{server.address}")

        def move(at_s: float) -> Iterator[float]:
            yield at_s
            for name in [*cameras][:: len(servers)]:
                sockets[name].close()
                connect(name, servers[-1])

        plays = [_visit(sockets, track, visit) for track, visit in enumerate(visits)]
        for number, name in enumerate(cameras):
            connect(name, servers[number % len(servers)])
            plays.append(_heartbeats(sockets, name, number / len(cameras) - 1, end_s))
        if killed_s is not None:
            plays.append(move(killed_s + RETRY_ROUND_S / len(servers)))
        for due_s in heapq.merge(*plays):  # Each goes on when the time that it last yielded has come.
            if (wait_s := start.monotonic_s + due_s - time.monotonic()) > 0:
                time.sleep(max(wait_s, SHORTEST_SLEEP_S))


def outcomes(
    visits: Sequence[PlannedVisit], start: Start, events: Iterable[tuple[dict[str, Any], float]]
) -> Iterator[BenchFigure]:
    """Events come with the time they were heard. An enrolled visitor who is never named waits for ever."""
    waits_s, wrong = {visit: inf for visit in visits if visit.visitor.name}, 0
    by_camera = defaultdict[str, list[PlannedVisit]](list)
    for visit in visits:
        by_camera[visit.camera].append(visit)
    for event, heard_s in events:
        if event["person"] and (at_door := by_camera.get(event["camera"])):
            began_s = datetime.fromisoformat(event["started_at"]).timestamp() - start.unix_s
            visit = min(at_door, key=lambda visit: abs(visit.start_s - began_s))
            if event["person"] == visit.visitor.name:
                wait_s = heard_s - start.monotonic_s - visit.start_s - visit.unloaded.usable_s
                waits_s[visit] = min(waits_s[visit], wait_s)
            else:
                wrong += 1

    waits, least = np.array([*waits_s.values()]), np.array([visit.unloaded.wait_s for visit in waits_s])
    doors = len({visit.camera for visit in visits})
    yield BenchFigure(
        f"{doors} busy doors: named, of {len(waits)} enrolled visitors", int((waits < inf).sum()), ""
    )
    yield BenchFigure("  with every frame judged in no time", int((least < inf).sum()), "")
    yield BenchFigure(f"  wrong names, to them or to {len(visits) - len(waits)} strangers", wrong, "")
    if len(waits):
        what = f"  named within {PROMPT_S} s of the first usable face"
        yield BenchFigure(what, 100 * float((waits <= PROMPT_S).mean()), "%")
        yield BenchFigure(
            "  the same with every frame judged in no time", 100 * float((least <= PROMPT_S).mean()), "%"
        )
    added = waits[least < inf] - least[least < inf]
    for what, values in (("first usable face to name", waits), ("of which the server adds", added)):
        for name, share in (("median", 0.5), ("95th percentile", 0.95)) if len(values) else ():
            if (wait_s := float(np.quantile(values, share, method="inverted_cdf"))) < inf:
                yield BenchFigure(f"  {what}, {name}", wait_s, "s")


def _visit(sockets: Mapping[str, zmq.SyncSocket], track: int, visit: PlannedVisit) -> Iterator[float]:
    """Sends ready-made crops, and as few as an agent would."""
    sent_s, pace_s = -inf, 0.0
    for number, crop in enumerate(visit.visitor.walk):
        yield visit.start_s + (time_s := number / FPS)
        socket = sockets[visit.camera]
        while int(socket.get(zmq.EVENTS)) & READABLE:
            reply = decode_from_server(socket.recv())
            if isinstance(reply, Receipt) and reply.track == track:
                pace_s = reply.pace_s
        if time_s - sent_s >= pace_s:
            socket.send(encode_message(Sighting(track, Mode.LIVE, time_s, crop)))
            sent_s = time_s
    sockets[visit.camera].send(encode_message(TrackEnd(track)))


def _heartbeats(
    sockets: Mapping[str, zmq.SyncSocket], camera: str, first_s: float, end_s: float
) -> Iterator[float]:
    for due_s in np.arange(first_s, end_s, HEARTBEAT_EVERY_S).tolist():
        yield due_s
        sockets[camera].send(encode_message(Health("bench", FPS, 1)))
