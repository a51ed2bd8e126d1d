"""The work that waits for a worker: the most urgent first, each camera in turn, and each track in order."""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from itertools import cycle
from math import inf
from typing import TypeAlias

from transom_protocol.limits import VISIT_EVERY_S, VISITS_IN_A_RUSH
from transom_protocol.messages import Mode, ServerMessage, Sighting
from transom_server.storage.schema import now

MAX_CROPS_PER_CAMERA = 32
MAX_LIVE_CROPS_PER_TRACK = 3
"""The newest tell the most, and so many can name someone."""

Reply: TypeAlias = Callable[[ServerMessage], None]


class Urgency(IntEnum):
    BADGE = 0
    """A badge waits at this door for a face."""
    NAME = 1
    """A name may be near, or someone is being enrolled."""
    NEW = 2
    """No face, near or far, has been judged yet. Under overload, beginning every visit would finish none."""
    WATCH = 3
    """A visit that is decided or far from a name, or a replay."""


TURNS = (*[Urgency.BADGE, Urgency.BADGE, Urgency.NAME, Urgency.BADGE, Urgency.WATCH] * 4, Urgency.NEW)
"""Which goes first, so that none is starved. Then the others follow in order. A visit that is begun takes
about ten turns, so new ones get few of their own."""


@dataclass(eq=False)
class Track:
    camera: str
    id: int
    mode: Mode
    reply: Reply
    """To the connection that spoke of the track last."""
    heard_s: float
    started_at: datetime = field(default_factory=now)
    urgency: Urgency = Urgency.NEW
    worker: int | None = None
    """The one that must take its jobs, if any."""


@dataclass(frozen=True, eq=False)
class Job:
    track: Track
    sighting: Sighting | None
    """None for the track's end."""
    arrived_s: float

    @property
    def captured_s(self) -> float:
        """On the steady clock. No camera can make its crop younger than its arrival."""
        told_s = self.sighting.captured_s if self.sighting else None
        return self.arrived_s if told_s is None else min(told_s, self.arrived_s)


class JobQueue:
    """Safe to share between threads."""

    def __init__(self) -> None:
        lock = threading.RLock()
        self._changed, self._pausing = threading.Condition(lock), threading.Condition(lock)
        self._queues: dict[str, deque[Job]] = {}
        self._lines: dict[Urgency, dict[str, None]] = {urgency: {} for urgency in Urgency}
        """The cameras that have jobs, each in the line of its most urgent."""
        self._turns, self._newest_first = cycle(TURNS), cycle((False, True))
        """Under overload, always beginning the oldest of the new visits would make every one late."""
        self._badges: dict[str, Callable[[], bool]] = {}
        self._busy: set[Track] = set()
        self._paused: set[Track] = set()
        self._held_until_s: dict[str, float] = {}
        self._closed = False

    def put(self, job: Job) -> Job | None:
        """Returns an older crop if that had to make room. A track's end is never shed."""
        with self._changed:
            queue = self._queues.setdefault(job.track.camera, deque())
            queue.append(job)
            if shed := _surplus(queue, job.track):
                queue.remove(shed)
            self._line_up(job.track.camera)
            if job.track not in self._busy:  # Its worker will be back, and no other may take it.
                self._changed.notify_all()
            return shed

    def hurry(self, camera: str, awaits_a_face: Callable[[], bool]) -> None:
        """For as long as that holds, the camera's jobs are a badge's."""
        with self._changed:
            self._badges[camera] = awaits_a_face
            self._line_up(camera)

    def ending(self, camera: str) -> int:
        """How many of the camera's tracks have ended and wait to be closed."""
        with self._changed:
            return sum(job.sighting is None for job in self._queues.get(camera, ()))

    def count_visit(self, camera: str) -> bool:
        """Returns whether the camera has now had too many, so that its jobs wait. None is lost by that."""
        with self._changed:
            now_s = time.monotonic()
            rested_s = now_s - VISITS_IN_A_RUSH * VISIT_EVERY_S
            self._held_until_s[camera] = max(self._held_until_s.get(camera, -inf), rested_s) + VISIT_EVERY_S
            return self._held_until_s[camera] > now_s

    def pause(self, track: Track) -> None:
        """Its jobs wait, without holding a worker, until it is resumed or the queue closes."""
        with self._pausing:
            self._paused.add(track)
            self._pausing.notify()

    def paused(self) -> set[Track]:
        """Waits until there are some. Empty once closed."""
        with self._pausing:
            self._pausing.wait_for(lambda: self._paused or self._closed)
            return set() if self._closed else self._paused.copy()

    def resume(self, tracks: Collection[Track]) -> None:
        with self._changed:
            self._paused.difference_update(tracks)
            self._changed.notify_all()

    def batches(self, worker: int = 0, most: int = 1) -> Iterator[list[Job]]:
        """One worker's share, until closed and empty. It keeps the jobs' tracks until it asks again.

        A batch has one job of each track. It ends with one that another worker could have taken, so that they
        share the tracks, or with a badge's, which would have to wait for any more.
        """
        while jobs := self._take(worker, most):
            try:
                yield jobs
            finally:
                with self._changed:
                    for job in jobs:
                        self._busy.remove(job.track)
                        self._line_up(job.track.camera)  # The job may have changed its track's urgency.
                    if self._queues and any(job.track.worker is None for job in jobs):
                        self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._pausing.notify_all()
            self._changed.notify_all()

    def _take(self, worker: int, most: int) -> list[Job]:
        jobs = list[Job]()
        with self._changed:
            while len(jobs) < most:
                if job := self._next(worker, now_s := time.monotonic()):
                    jobs.append(job)
                    if job.track.worker is None or job.track.camera in self._lines[Urgency.BADGE]:
                        most = len(jobs)
                    self._queues[job.track.camera].remove(job)
                    self._line_up(job.track.camera, at_the_back=True)
                    self._busy.add(job.track)
                elif jobs or self._closed:  # What is left then is of busy tracks, whose workers will be back.
                    break
                else:
                    holds_s = (self._held_until_s.get(camera, -inf) - now_s for camera in self._queues)
                    self._changed.wait(min((hold_s for hold_s in holds_s if hold_s > 0), default=None))
        return jobs

    def _next(self, worker: int, now_s: float) -> Job | None:
        for urgency in dict.fromkeys((next(self._turns), *self._lines)) if self._queues else ():
            line = self._lines[urgency]
            for camera in reversed(line) if urgency is Urgency.NEW and next(self._newest_first) else line:
                if self._closed or self._held_until_s.get(camera, -inf) <= now_s:
                    for job in self._queues[camera]:
                        is_free = job.track.worker in (None, worker) and job.track not in self._paused
                        if job.track not in self._busy and (is_free or self._closed):
                            return job
        return None

    def _line_up(self, camera: str, *, at_the_back: bool = False) -> None:
        most = min((job.track.urgency for job in self._queues.get(camera, ())), default=None)
        if most is not None and camera in self._badges and self._badges[camera]():
            most = Urgency.BADGE
        for urgency, line in self._lines.items():
            if at_the_back or urgency is not most:
                line.pop(camera, None)
        if most is None:
            self._queues.pop(camera, None)
        else:
            self._lines[most][camera] = None


def _surplus(queue: Collection[Job], track: Track) -> Job | None:
    """The oldest crop of this track, or else of the camera, if there are too many."""
    crops = [job for job in queue if job.sighting]
    if track.mode is Mode.LIVE:
        own = [job for job in crops if job.track is track]
        if len(own) > MAX_LIVE_CROPS_PER_TRACK:
            return own[0]
    return crops[0] if len(crops) > MAX_CROPS_PER_CAMERA else None
