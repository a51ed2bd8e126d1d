"""The work that waits for a worker: each camera in turn, and each track in order."""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from math import inf
from typing import TypeAlias

from transom_protocol.limits import VISIT_EVERY_S, VISITS_IN_A_RUSH
from transom_protocol.messages import Mode, ServerMessage, Sighting
from transom_server.storage.schema import now

MAX_CROPS_PER_CAMERA = 32

Reply: TypeAlias = Callable[[ServerMessage], None]


@dataclass(eq=False)
class Track:
    camera: str
    id: int
    mode: Mode
    reply: Reply
    """To the connection that spoke of the track last."""
    heard_s: float
    started_at: datetime = field(default_factory=now)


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
        self._busy: set[Track] = set()
        self._paused: set[Track] = set()
        self._held_until_s: dict[str, float] = {}
        self._closed = False

    def put(self, job: Job) -> Job | None:
        """Returns the camera's oldest crop if that had to make room. A track's end is never shed."""
        with self._changed:
            queue = self._queues.setdefault(job.track.camera, deque())
            queue.append(job)
            if job.track not in self._busy:  # Its worker will be back, and no other may take it.
                self._changed.notify()
            if len(queue) <= MAX_CROPS_PER_CAMERA:
                return None
            crops = [each for each in queue if each.sighting]
            if len(crops) <= MAX_CROPS_PER_CAMERA:
                return None
            queue.remove(crops[0])
            return crops[0]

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

    def jobs(self) -> Iterator[Job]:
        """One worker's share, until closed and empty. It keeps a job's track until it asks again."""
        while job := self._take():
            try:
                yield job
            finally:
                with self._changed:
                    self._busy.remove(job.track)
                    if self._queues:
                        self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._pausing.notify_all()
            self._changed.notify_all()

    def _take(self) -> Job | None:
        with self._changed:
            while True:
                holds_s = self._holds_s()
                waiting = (
                    job for camera in self._queues if camera not in holds_s for job in self._queues[camera]
                )
                taken = self._busy if self._closed else self._busy | self._paused
                if job := next((job for job in waiting if job.track not in taken), None):
                    break
                if self._closed:  # Whatever is left belongs to busy tracks, whose workers will be back.
                    return None
                self._changed.wait(min(holds_s.values(), default=None))
            queue = self._queues.pop(job.track.camera)
            queue.remove(job)
            if queue:
                self._queues[job.track.camera] = queue  # To the back of the line.
            self._busy.add(job.track)
            return job

    def _holds_s(self) -> dict[str, float]:
        """How much longer each held camera that has jobs must wait."""
        now_s = inf if self._closed else time.monotonic()
        holds_s = ((camera, self._held_until_s.get(camera, -inf) - now_s) for camera in self._queues)
        return {camera: hold_s for camera, hold_s in holds_s if hold_s > 0}
