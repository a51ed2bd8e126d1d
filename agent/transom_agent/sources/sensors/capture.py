"""A sensor's driver in a child process, which hands over its newest frame whenever it is asked.

The child is this module, run as a script. It ends when its parent's socket closes.
"""

import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import IO, NoReturn, Self

from transom_agent.frame import Frame
from transom_agent.sources.limits import checked
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.sensors.sensor import load_sensor

LENGTH = struct.Struct("<I")
EXIT_WAIT_S = 2
KEPT_LINES, LONGEST_LINE = 6, 300


class CaptureError(Exception):
    """The driver has stopped for good. The message continues "the sensor ..."."""


class Capture:
    def __init__(self, source: str, options: ReadOptions) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            # Its own process group keeps Ctrl-C from it. Drivers print, and stdout is for results.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", __name__],
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                process_group=0,
            )
        self._request = _framed((source, options))
        self._received = bytearray()
        self._lines: deque[str] = deque(maxlen=KEPT_LINES)
        self._listener = threading.Thread(target=self._keep_lines, args=(self._process.stdout,), daemon=True)
        self._listener.start()

    @property
    def output(self) -> tuple[str, ...]:
        """The last lines that the driver printed, which often hold the only word of a cause."""
        return tuple(self._lines.copy())

    def next_frame(self, timeout_s: float) -> Frame | None:
        """A frame newer than the last, or None if none has come in time."""
        deadline_s = time.monotonic() + timeout_s
        try:
            self._socket.sendall(self._request)
            self._request = b""
            while not self._is_complete():
                self._socket.settimeout(max(deadline_s - time.monotonic(), 0.05))
                if not (data := self._socket.recv(2**20)):
                    raise ConnectionResetError
                self._received += data
        except TimeoutError:
            return None
        except ConnectionError:
            raise CaptureError(self._ending()) from None
        reply = pickle.loads(memoryview(self._received)[LENGTH.size :])
        self._request, self._received = b"?", bytearray()
        if not isinstance(reply, Frame):
            raise CaptureError(reply)
        return reply

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()
        self._process.kill()
        with suppress(subprocess.TimeoutExpired):  # It can be stuck inside the kernel's USB stack.
            self._process.wait(EXIT_WAIT_S)
        self._listener.join(EXIT_WAIT_S)

    def _keep_lines(self, pipe: IO[str]) -> None:
        with pipe:
            while line := pipe.readline(LONGEST_LINE):
                if shown := "".join(filter(str.isprintable, line)).strip():
                    self._lines.append(shown)

    def _is_complete(self) -> bool:
        size = len(self._received) - LENGTH.size
        return size >= 0 and size == LENGTH.unpack_from(self._received)[0]

    def _ending(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_WAIT_S)
        code = self._process.returncode
        return f"lost its driver ({signal.strsignal(-code) if code and code < 0 else f'exit code {code}'})"


def _framed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data


def _serve(parent: socket.socket) -> NoReturn:
    (size,) = LENGTH.unpack(parent.recv(LENGTH.size, socket.MSG_WAITALL))
    source, options = pickle.loads(parent.recv(size, socket.MSG_WAITALL))
    newest: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_drive, args=(source, options, newest), daemon=True).start()
    with suppress(OSError):
        while True:
            try:
                parent.sendall(newest.get(timeout=1))
            except Empty:
                parent.send(b"")  # Fails once the parent has gone.
                continue
            if not parent.recv(1):
                break
    os._exit(0)  # A hung driver would hold up an orderly exit.


def _drive(source: str, options: ReadOptions, newest: SimpleQueue[bytes]) -> None:
    """Frames are pickled at once, so a driver may reuse its buffers. One clock outlasts every restart."""
    try:
        sensor, device = load_sensor(source)
        for frame in sensor.frames(device, options):
            if not isinstance(frame, Frame):
                raise TypeError(f"it yields {type(frame).__name__}, where a Frame is needed")
            frame = checked(replace(frame, time_s=time.monotonic(), name=source))
            message = _framed(options.as_asked(frame))
            with suppress(Empty):
                newest.get_nowait()
            newest.put(message)
        newest.put(_framed("was disconnected"))
    except Exception as error:  # noqa: BLE001 - Whatever it is, the operator should hear of it.
        if not (foreseen := isinstance(error, ConnectionError)):
            traceback.print_exc(limit=-1)
        newest.put(_framed(str(error) if foreseen else f"failed ({str(error)[:100]})"))
        # Leaving would free the driver's objects, and an SDK can hang there with the interpreter locked.
        threading.Event().wait()


if __name__ == "__main__":
    _serve(socket.socket(fileno=sys.stdin.fileno()))
