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
from pathlib import Path
from typing import Any, NamedTuple

from transom_protocol.codec import DecodeError
from transom_protocol.crop import Crop
from transom_server.pipeline import visit_steps
from transom_server.recognition.evidence.look import Look
from transom_server.recognition.evidence.methods import Method, method_named
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit import Visit
from transom_server.recognition.experts.calibration import calibration
from transom_server.recognition.gate.face import GATE_VERSION

PATIENCE_S = 30.0
"""For an answer. A process that takes longer is killed."""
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
                start_new_session=True,  # Ctrl-C is for the server, which first closes the open visits.
            )
        self._socket.settimeout(PATIENCE_S)
        self._answers, self._lock = self._socket.makefile("rb"), threading.Lock()
        self._looks: Sequence[Look] = ()
        """Those that it has. Holding them keeps their `id`s, by which it knows them, from being reused."""
        self._setup, self._is_warm, self.is_ready = setup, False, False

    @property
    def exit_code(self) -> int | None:
        return self._child.poll()

    def keep_up(self, recogniser: Recogniser) -> None:
        """Call this again and again. It leads the process through its start, and keeps its looks current."""
        with suppress(OSError, EOFError, WorkerError):  # `exit_code` tells of that.
            if self._is_warm and recogniser.enrolled is not self._looks:
                self.run(-1, visit_steps.close, recogniser)  # So that an idle one forgets the erased too.
            elif not self._is_warm and _is_readable(self._socket):
                self._is_warm = pickle.load(self._answers) == "warm"
                if not self._is_warm:
                    _send(self._socket, self._setup)
                return
            self.is_ready = self._is_warm

    def run(self, visit: int, step: Callable[..., Any], recogniser: Recogniser, *arguments: object) -> Any:
        """The process has the very looks of this recogniser before it takes the step."""
        with self._lock:
            try:
                _send(self._socket, (visit, step, self._change_to(recogniser), recogniser.scores, arguments))
                result = pickle.load(self._answers)
            except (OSError, EOFError, pickle.UnpicklingError) as error:
                self._child.kill()
                raise WorkerError(f"its process is gone, with the code {self._child.wait()}") from error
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

    def _change_to(self, recogniser: Recogniser) -> tuple[list[int], dict[int, Look]] | None:
        """Every look's key, and the looks that are new to the process."""
        if recogniser.enrolled is self._looks:
            return None
        known, self._looks = set(self._looks), recogniser.enrolled
        return [*map(id, self._looks)], {id(look): look for look in self._looks if look not in known}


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
        _send(server, "warm")
        looks, visits = dict[int, Look](), defaultdict[int, Visit](Visit)
        recogniser = Recogniser(method, [], setup.stranger_rate)
        while True:
            key, step, change, scores, arguments = pickle.load(requests)
            if change:
                keys, new = change
                looks = {each: new.get(each) or looks[each] for each in keys}
                recogniser = recogniser.with_looks([*looks.values()])
            _send(server, _attempt(step, visits[key], recogniser.checked_by(scores), *arguments))
            if step is visit_steps.close:
                del visits[key]


def _attempt(step: Callable[..., object], *arguments: object) -> object:
    try:
        return step(*arguments)
    except DecodeError as error:
        return error
    except Exception:  # noqa: BLE001 - raised again in the server
        return WorkerError(traceback.format_exc())


def _send(peer: socket.socket, value: object) -> None:
    peer.sendall(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))


def _is_readable(peer: socket.socket) -> bool:
    poller = select.poll()  # `select.select` fails on the high descriptors of a server with many cameras.
    poller.register(peer, select.POLLIN)
    return bool(poller.poll(0))
