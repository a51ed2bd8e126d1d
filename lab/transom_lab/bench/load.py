"""Many live cameras at once, against a real server: how long does a name take?"""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from math import inf
from typing import Any, NamedTuple

import numpy as np

from transom_agent.link.connection import Connection
from transom_lab.bench.cast import FPS, Visitor
from transom_lab.bench.figure import BenchFigure
from transom_protocol.codec import decode_crop
from transom_protocol.keys import Contact, KeyPair
from transom_protocol.limits import HEARTBEAT_EVERY_S, SLOW_CROP_EVERY_S
from transom_protocol.messages import Health, Mode, Receipt, Sighting, TrackEnd
from transom_server.gate.admission import admit
from transom_server.gate.face import Face

VISIT_EVERY_S = 5
PROMPT_S = 0.5
CONNECTING_S = DRAINING_S = 2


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
    start = Start(time.monotonic() + CONNECTING_S, time.time() + CONNECTING_S)

    def run(name: str) -> None:
        with closing(Connection(server, cameras[name])) as connection:
            camera = _Camera(connection)
            for track, visit in enumerate(visits):
                if visit.camera == name:
                    camera.visit(track, visit.visitor.walk, start.monotonic_s + visit.start_s)
            camera.wait(time.monotonic() + DRAINING_S)

    with ThreadPoolExecutor(len(cameras)) as pool:
        list(pool.map(run, cameras))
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


@dataclass
class _Camera:
    """Sends ready-made crops in real time, and as few as an agent would once it is told to slow down."""

    connection: Connection
    heartbeat_s: float = field(default_factory=time.monotonic)

    def visit(self, track: int, crops: Sequence[bytes], start_s: float) -> None:
        sent_s, is_slowed, unanswered = -inf, False, 0
        for number, crop in enumerate(crops):
            time_s = number / FPS
            if is_slowed and not unanswered and time_s - sent_s < SLOW_CROP_EVERY_S:
                continue
            self.wait(start_s + time_s)
            for reply in self.connection.receive(0) if unanswered else ():
                if isinstance(reply, Receipt) and reply.track == track:
                    is_slowed, unanswered = reply.slow_down, unanswered - 1
            if not is_slowed or time_s - sent_s >= SLOW_CROP_EVERY_S:
                self.connection.send(Sighting(track, Mode.LIVE, time_s, crop))
                sent_s, unanswered = time_s, unanswered + 1
        self.wait(start_s + len(crops) / FPS)
        self.connection.send(TrackEnd(track))

    def wait(self, until_s: float) -> None:
        while self.heartbeat_s < until_s:
            time.sleep(max(self.heartbeat_s - time.monotonic(), 0))
            self.connection.send(Health("bench", FPS, 1))
            self.heartbeat_s += HEARTBEAT_EVERY_S
        time.sleep(max(until_s - time.monotonic(), 0))


def _first_usable_s(visitor: Visitor) -> float:
    usable = (n for n, crop in enumerate(visitor.walk) if isinstance(admit(decode_crop(crop)), Face))
    return next(usable, 0) / FPS
