"""Many cameras at once, against a real server: how long does a name take?"""

import time
from collections import ChainMap
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from transom_agent.link.connection import Connection
from transom_agent.pipeline import SLOW_CROP_EVERY_S
from transom_lab.bench.cast import FPS, Visitor
from transom_lab.bench.figure import BenchFigure
from transom_protocol.codec import decode_crop
from transom_protocol.keys import Contact, KeyPair
from transom_protocol.messages import Health, Mode, Receipt, Sighting, TrackEnd, Verdict
from transom_server.gate.admission import admit
from transom_server.gate.face import Face

CAMERAS = 16
VISIT_EVERY_S = 5


@dataclass
class _LoadCamera:
    """Sends ready-made crops in real time, and notes when names come back."""

    connection: Connection
    slowed: set[int] = field(default_factory=set)
    names: dict[int, list[tuple[str, float]]] = field(default_factory=dict)
    """By track: each name given, and when it was heard."""

    def visit(self, track: int, visitor: Visitor, start_s: float) -> None:
        sent_s = -np.inf
        for number, crop in enumerate(visitor.walk):
            time_s = number / FPS
            self.listen(until_s=start_s + time_s)
            if number % FPS == 0:
                self.connection.send(Health("bench", FPS, 1))
            if track not in self.slowed or time_s - sent_s >= SLOW_CROP_EVERY_S:
                self.connection.send(Sighting(track, Mode.REPLAY, time_s, crop))
                sent_s = time_s
        self.connection.send(TrackEnd(track))

    def listen(self, until_s: float) -> None:
        while (left_s := until_s - time.monotonic()) > 0:
            for reply in self.connection.receive(left_s):
                if isinstance(reply, Receipt) and reply.slow_down:
                    self.slowed.add(reply.track)
                elif isinstance(reply, Verdict) and reply.person:
                    self.names.setdefault(reply.track, []).append((reply.person, time.monotonic()))


def load(visitors: Sequence[Visitor], server: Contact, cameras: Sequence[KeyPair]) -> Iterator[BenchFigure]:
    """Each visitor comes once, to the next camera in turn.

    A name's time runs from when the first usable face was due to be sent until the camera hears it.
    """
    usable_s = [_first_usable_s(visitor) for visitor in visitors]
    starts_s = time.monotonic() + 1 + np.arange(len(visitors)) * VISIT_EVERY_S / len(cameras)

    def run(door: int) -> dict[int, list[tuple[str, float]]]:
        with closing(Connection(server, cameras[door])) as connection:
            camera = _LoadCamera(connection)
            for track in range(door, len(visitors), len(cameras)):
                camera.visit(track, visitors[track], starts_s[track])
            camera.listen(time.monotonic() + 2)
        return camera.names

    waits_s, wrong = {}, 0
    with ThreadPoolExecutor(len(cameras)) as pool:
        for track, names in ChainMap(*pool.map(run, range(len(cameras)))).items():
            for name, heard_s in names:
                if name != visitors[track].name:
                    wrong += 1
                elif track not in waits_s:
                    waits_s[track] = heard_s - starts_s[track] - usable_s[track]

    enrolled = sum(visitor.name is not None for visitor in visitors)
    yield BenchFigure(f"{len(cameras)} cameras: named, of {enrolled} enrolled visitors", len(waits_s), "")
    yield BenchFigure(f"  wrong names, to them or to {len(visitors) - enrolled} strangers", wrong, "")
    if waits_s:
        for what, share in (("median", 0.5), ("95th percentile", 0.95)):
            wait_s = float(np.quantile([*waits_s.values()], share, method="inverted_cdf"))
            yield BenchFigure(f"  first usable face to name, {what}", wait_s, "s")


def _first_usable_s(visitor: Visitor) -> float:
    usable = (n for n, crop in enumerate(visitor.walk) if isinstance(admit(decode_crop(crop)), Face))
    return next(usable, 0) / FPS
