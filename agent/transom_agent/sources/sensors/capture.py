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
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NoReturn, Self

from transom_agent.frame import Frame

Publish = Callable[[Frame], None]
Driver = Callable[[Publish], None]
"""Publishes frames until the sensor fails, and must pickle. A ConnectionError continues "the sensor ..."."""

LENGTH = struct.Struct("<I")
EXIT_WAIT_S = 2


class CaptureError(Exception):
    """The driver has stopped for good. The message continues "the sensor ..."."""


class Capture:
    def __init__(self, driver: Driver) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            # Its own process group keeps Ctrl-C from it. Drivers print, and stdout is for results.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
        self._request = _framed(driver)
        self._received = bytearray()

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
    driver = pickle.loads(parent.recv(size, socket.MSG_WAITALL))
    newest: SimpleQueue[Frame | str] = SimpleQueue()
    threading.Thread(target=_drive, args=(driver, newest), daemon=True).start()
    with suppress(OSError):
        while True:
            try:
                parent.sendall(_framed(newest.get(timeout=1)))
            except Empty:
                parent.send(b"")  # Fails once the parent has gone.
                continue
            if not parent.recv(1):
                break
    os._exit(0)  # A hung driver would hold up an orderly exit.


def _drive(driver: Driver, newest: SimpleQueue[Frame | str]) -> None:
    def publish(frame: Frame) -> None:
        with suppress(Empty):
            newest.get_nowait()
        newest.put(frame)

    try:
        driver(publish)
        newest.put("was disconnected")
    except ConnectionError as error:
        newest.put(str(error))
    except Exception as error:  # noqa: BLE001 - Whatever it is, the operator should hear of it.
        newest.put(f"failed ({str(error)[:100]})")


if __name__ == "__main__":
    _serve(socket.socket(fileno=sys.stdin.fileno()))
