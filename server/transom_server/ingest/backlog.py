"""The work that waits for a worker: each camera in turn, and each track in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeAlias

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


class Backlog:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queues: dict[str, deque[Job]] = {}
        self._busy: set[Track] = set()
        self._closed = False

    def put(self, job: Job) -> Job | None:
        """Returns the camera's oldest crop if that had to make room. A track's end is never shed."""
        with self._changed:
            queue = self._queues.setdefault(job.track.camera, deque())
            queue.append(job)
            self._changed.notify()
            crops = [each for each in queue if each.sighting]
            if len(crops) <= MAX_CROPS_PER_CAMERA:
                return None
            queue.remove(crops[0])
            return crops[0]

    def ending(self, camera: str) -> int:
        """How many of the camera's tracks have ended and wait to be closed."""
        with self._changed:
            return sum(job.sighting is None for job in self._queues.get(camera, ()))

    def jobs(self) -> Iterator[Job]:
        """One worker's share, until closed and empty. It keeps a job's track until it asks again."""
        while job := self._take():
            try:
                yield job
            finally:
                with self._changed:
                    self._busy.remove(job.track)
                    self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _take(self) -> Job | None:
        with self._changed:
            while True:
                ready = (
                    job for queue in self._queues.values() for job in queue if job.track not in self._busy
                )
                if job := next(ready, None):
                    break
                if self._closed:  # Whatever is left belongs to busy tracks, whose workers will be back.
                    return None
                self._changed.wait()
            queue = self._queues.pop(job.track.camera)
            queue.remove(job)
            if queue:
                self._queues[job.track.camera] = queue  # To the back of the line.
            self._busy.add(job.track)
            return job
