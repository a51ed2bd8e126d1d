"""Many cameras at once, against a real server: how long does a name take?"""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from transom_agent.link.connection import Connection
from transom_agent.lookout import SLOW_CROP_EVERY_S
from transom_lab.bench.cast import Cast, Visitor
from transom_lab.bench.figure import Figure
from transom_protocol.codec import decode_crop
from transom_protocol.keys import Contact, KeyPair
from transom_protocol.messages import Health, Mode, Receipt, Sighting, TrackEnd, Verdict
from transom_server.gate.admission import admit
from transom_server.gate.face import Face

CAMERAS = 16
PEOPLE = 1000
VISIT_EVERY_S = 5
FPS = 30


@dataclass
class _Camera:
    """Sends ready-made crops in real time, and notes when names come back."""

    connection: Connection
    slowed: set[int] = field(default_factory=set)
    named_s: dict[int, float] = field(default_factory=dict)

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
                    self.named_s.setdefault(reply.track, time.monotonic())


def load(cast: Cast, server: Contact, cameras: Sequence[KeyPair], visits_each: int) -> Iterator[Figure]:
    """A name's time runs from when the first usable face was due to be sent until the camera hears it."""
    usable_s = [
        next(n for n, crop in enumerate(visitor.walk) if isinstance(admit(decode_crop(crop)), Face)) / FPS
        for visitor in cast.visitors
    ]
    begin_s = time.monotonic() + 1

    def run(door: int) -> list[float]:
        due_s = {}
        with closing(Connection(server, cameras[door])) as connection:
            camera = _Camera(connection)
            for track in range(visits_each):
                who, start_s = (
                    (door + track) % len(cast.visitors),
                    begin_s + VISIT_EVERY_S * (track + door / len(cameras)),
                )
                camera.visit(track, cast.visitors[who], start_s)
                if cast.visitors[who].sitting:
                    due_s[track] = start_s + usable_s[who]
            camera.listen(time.monotonic() + 2)
        return [camera.named_s.get(track, np.inf) - since_s for track, since_s in due_s.items()]

    with ThreadPoolExecutor(len(cameras)) as pool:
        waits_s = np.concatenate(list(pool.map(run, range(len(cameras)))))
    named_s = waits_s[np.isfinite(waits_s)]
    yield Figure(
        f"{len(cameras)} cameras, {PEOPLE:,} people: enrolled visits named",
        100 * len(named_s) / len(waits_s),
        "%",
    )
    if len(named_s):
        yield Figure("  first usable face to name, median", float(np.median(named_s)), "s")
        yield Figure("  first usable face to name, 95th percentile", float(np.percentile(named_s, 95)), "s")
