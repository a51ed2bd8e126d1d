"""Where each visit is judged: on a worker's own thread, or at a large site in that worker's process."""

import logging
import time
from collections.abc import Callable
from itertools import count
from math import inf
from typing import Concatenate, ParamSpec, TypeVar

from transom_server.pipeline.visit_steps import Staged
from transom_server.pipeline.worker_process import Setup, WorkerProcess
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit import Visit

log = logging.getLogger(__name__)

P = ParamSpec("P")
R = TypeVar("R")

PROCESSES_FROM_CAMERAS = 32
"""Fewer cameras cannot keep Python's lock busy, and each process takes memory."""
START_EVERY_S = 10.0
MOST_AT_ONCE = 12
"""Jobs, for one worker. A badge waits for them all, so the slow colour model takes them singly."""

_keys = count()


class OpenVisit:
    def __init__(self, process: WorkerProcess | None = None) -> None:
        self.process, self._key, self._visit = process, next(_keys), Visit()

    @property
    def is_lost(self) -> bool:
        return bool(self.process and self.process.exit_code is not None)

    def run(
        self,
        step: Callable[Concatenate[Visit, Recogniser, P], Staged[R]],
        recogniser: Recogniser,
        *arguments: P.args,
        **_: P.kwargs,
    ) -> Staged[R]:
        """One of `visit_steps`."""
        if not self.process:
            return step(self._visit, recogniser, *arguments, **_)
        return self.process.run(self._key, step, recogniser, *arguments)


class Workers:
    """Any thread may `open` a visit, and one calls `keep_processes`, again and again."""

    def __init__(self, workers: int, setup: Setup) -> None:
        self.numbers, self._setup = range(workers), setup
        self.at_once = 1 if setup.model_folder else MOST_AT_ONCE
        self._processes: dict[int, WorkerProcess] = {}
        self._started_s = -inf

    @property
    def ready_processes(self) -> int:
        return sum(process.is_ready for process in self._processes.copy().values())

    def open(self, worker: int) -> OpenVisit:
        """While a worker's process starts, or starts again, its thread does the work."""
        process = self._processes.get(worker)
        return OpenVisit(process if process and process.is_ready and process.exit_code is None else None)

    def keep_processes(self, cameras: int, recogniser: Recogniser) -> None:
        were_ready = self.ready_processes
        for worker, process in self._processes.copy().items():
            process.keep_up(recogniser)
            if (code := process.exit_code) is not None:
                log.error("a worker's process ended with the code %d; its visits begin again", code)
                self._processes.pop(worker).close()
        if were_ready < self.ready_processes == len(self.numbers):
            log.info("worker processes: %d", self.ready_processes)
        if cameras >= PROCESSES_FROM_CAMERAS and time.monotonic() - self._started_s > START_EVERY_S:
            for worker in set(self.numbers) - self._processes.keys():
                self._started_s = time.monotonic()
                self._processes[worker] = WorkerProcess(self._setup)

    def close(self) -> None:
        for process in self._processes.values():
            process.close()
