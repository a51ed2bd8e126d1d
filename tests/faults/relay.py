"""A TCP relay on loopback, standing for a network that fails."""

import select
import socket
import threading
from contextlib import contextmanager, suppress

from transom_protocol.keys import Address


class Relay:
    def __init__(self, target):
        self._target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = Address(*self._listener.getsockname())
        self._far_ends, self._sockets, self._under_way = {}, [self._listener], []
        self._holding, self._closing = False, False
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing = True
        self._thread.join()
        for each in self._sockets:
            each.close()

    def cut(self):
        """Both ends see their connection close."""
        for end in self._sockets[1:]:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def black_hole(self):
        """Nothing arrives and no one is told. Afterwards it all arrives, as when TCP sends it again."""
        self._holding = True
        try:
            yield
        finally:
            self._holding = False

    def _run(self):
        while not self._closing:
            for ready in select.select([self._listener, *self._far_ends], [], [], 0.05)[0]:
                self._accept() if ready is self._listener else self._read(ready)
            while self._under_way and not self._holding:
                end, data = self._under_way.pop(0)
                with suppress(OSError):
                    end.sendall(data) if data else end.shutdown(socket.SHUT_WR)

    def _accept(self):
        near, _ = self._listener.accept()
        try:
            far = socket.create_connection((self._target.host, self._target.port))
        except ConnectionRefusedError:
            near.close()
            return
        self._sockets += [near, far]
        self._far_ends |= {near: far, far: near}

    def _read(self, end):
        data = b""
        with suppress(OSError):
            data = end.recv(2**16)
        self._under_way.append((self._far_ends[end] if data else self._far_ends.pop(end), data))
