"""A process that holds visits and runs their steps, out of the way of the server's Python lock.

It is started afresh and not forked, since the server has threads. Requests and answers are pickles on a
socket pair. It knows no database, and ends when that socket closes, so it cannot outlive its server.
"""

import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from transom_protocol.codec import DecodeError
from transom_protocol.crop import Crop
from transom_protocol.limits import QUIET_AFTER_S
from transom_server.pipeline import visit_steps
from transom_server.pipeline.visit_steps import Staged, in_step
from transom_server.recognition.evidence.look import Look
from transom_server.recognition.evidence.methods import Method, method_named
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.stranger_scores import StrangerScores
from transom_server.recognition.evidence.visit import Visit
from transom_server.recognition.experts.calibration import calibration
from transom_server.recognition.gate.face import GATE_VERSION

R = TypeVar("R")

PATIENCE_S, PATIENCE_PER_LOOK_S = QUIET_AFTER_S, 0.001
"""For an answer, and for each look that the process must fit first. One that takes longer is killed."""
NICENESS = 5
"""When the cores are full, the server's own threads go first: every badge and grant passes through them."""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


class WorkerError(Exception):
    """A step failed in a worker's process, or that process is gone."""


class Setup(NamedTuple):
    method: str
    model_folder: Path | None
    stranger_rate: float
    sample_crops: Sequence[Crop]
    versions: list[object]
    """The server's `versions_of` that method. An upgrade or another model may have been installed since."""


class _Call(NamedTuple):
    step: Callable[..., Staged[object]]
    scores: StrangerScores | None
    """The camera's. None to judge with no one enrolled."""
    arguments: tuple[object, ...]


def versions_of(method: Method) -> list[object]:
    return [GATE_VERSION, calibration(), *(expert.version for expert in method.experts)]


class WorkerProcess:
    """The server's end. Safe to share between threads."""

    def __init__(self, setup: Setup) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=os.environ | ONE_THREAD,
                # Ctrl-C is for the server, which first closes the open visits. A session of its own would
                # get its own share of the cores from Linux, whatever its niceness.
                process_group=0,
            )
        self._socket.settimeout(PATIENCE_S)
        self._answers, self._lock = self._socket.makefile("rb"), threading.Lock()
        self._calls: dict[int, _Call] = {}
        self._results: dict[int, Any] = {}
        """Both by visit."""
        self._needed: Sequence[Look] = ()
        """The newest looks of those calls."""
        self._looks: Sequence[Look] = ()
        """Those that it has. Holding them keeps their `id`s, by which it knows them, from being reused."""
        self._setup, self._is_warm, self.is_ready = setup, False, False

    @property
    def exit_code(self) -> int | None:
        return self._child.poll()

    def keep_up(self, recogniser: Recogniser) -> None:
        """Call this again and again. It leads the process through its start, and keeps its looks current."""
        with self._lock, suppress(OSError, EOFError, WorkerError):  # `exit_code` tells of that.
            if self._is_warm and recogniser.enrolled is not self._looks:
                self._ask({}, recogniser.enrolled)  # So that an idle one forgets the erased too.
            elif not self._is_warm and _is_readable(self._socket):
                self._is_warm = pickle.load(self._answers) == "warm"
                if not self._is_warm:
                    _send(self._socket, self._setup)
                return
            self.is_ready = self._is_warm

    def run(
        self, visit: int, step: Callable[..., Staged[R]], recogniser: Recogniser, *arguments: object
    ) -> Staged[R]:
        """Steps that are begun together go in one request, after any change of the looks."""
        with self._lock:
            self._calls[visit] = _Call(step, recogniser.scores if recogniser.enrolled else None, arguments)
            self._needed = recogniser.enrolled or self._needed
        yield
        with self._lock:
            if visit in self._calls:
                calls, looks, self._calls, self._needed = self._calls, self._needed or self._looks, {}, ()
                try:
                    self._results |= self._ask(calls, looks)
                except WorkerError as error:
                    self._results |= dict.fromkeys(calls, error)
            result: R = self._results.pop(visit)
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        """It holds nothing that is worth a wait."""
        self._child.kill()
        self._child.wait()
        with self._lock:
            self._answers.close()
            self._socket.close()

    def _ask(self, calls: dict[int, _Call], looks: Sequence[Look]) -> dict[int, object]:
        """A change of looks goes as every look's key, and the looks that are new to the process."""
        change = None
        try:
            if looks is not self._looks:
                known, self._looks = set(self._looks), looks
                change = [*map(id, self._looks)], {id(one): one for one in self._looks if one not in known}
            self._socket.settimeout(PATIENCE_S + PATIENCE_PER_LOOK_S * len(change[0] if change else ()))
            _send(self._socket, (change, calls))
            results: dict[int, object] = pickle.load(self._answers)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self._child.kill()
            raise WorkerError(f"its process is gone, with the code {self._child.wait()}") from error
        return results


def serve() -> None:
    """The process's end."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A supervisor sends it to all of a service's processes.
    with suppress(EOFError, ConnectionError), socket.socket(fileno=sys.stdin.fileno()) as server:
        requests = server.makefile("rb")
        _send(server, "loaded")
        setup: Setup = pickle.load(requests)
        method = method_named(setup.method, setup.model_folder)
        if versions_of(method) != setup.versions:
            sys.exit("Transom or its colour model has changed on disk: restart the server")
        visit_steps.warm_up(method, setup.sample_crops)
        os.nice(NICENESS)
        _send(server, "warm")
        looks, visits = dict[int, Look](), defaultdict[int, Visit](Visit)
        recogniser = nobody = Recogniser(method, [], setup.stranger_rate)

        def attempt(key: int, call: _Call) -> Staged[None]:
            judge = nobody if call.scores is None else recogniser.checked_by(call.scores)
            visit = visits.pop(key, Visit()) if call.step is visit_steps.close else visits[key]
            try:
                results[key] = yield from call.step(visit, judge, *call.arguments)
            except DecodeError as error:
                results[key] = error
            except Exception:  # noqa: BLE001 - raised again in the server
                results[key] = WorkerError(traceback.format_exc())

        while True:
            results = dict[int, object]()
            change, calls = pickle.load(requests)
            if change:
                keys, new = change
                looks = {each: new.get(each) or looks[each] for each in keys}
                recogniser = recogniser.with_looks([*looks.values()])
            in_step(starmap(attempt, calls.items()))
            _send(server, results)


def _send(peer: socket.socket, value: object) -> None:
    peer.sendall(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))


def _is_readable(peer: socket.socket) -> bool:
    poller = select.poll()  # `select.select` fails on the high descriptors of a server with many cameras.
    poller.register(peer, select.POLLIN)
    return bool(poller.poll(0))
