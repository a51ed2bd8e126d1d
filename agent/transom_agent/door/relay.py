"""The relay, in a process of its own, which turns it off on time whatever has become of the agent.

A pin keeps its level when its process dies. So each of the two watches the other: the child turns the relay
off when the agent's socket closes, and the agent replaces a child that falls silent, which turns it off too.
The child is this module, run as a script.
"""

import select
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from math import inf

from transom_agent.door.pins import output_pin, switch
from transom_agent.door_settings import RelaySettings
from transom_protocol.clock import steady_s
from transom_protocol.errors import UsageError

UNTIL = struct.Struct("d")
BEAT_S = 0.1
SILENT_S = 1.0
STARTING_S = 30.0
RESTART_EVERY_S = 1.0


class Relay:
    def __init__(self, settings: RelaySettings) -> None:
        """Returns once the relay is off."""
        self._settings, self.unlock_s = settings, settings.unlock_s
        self._start(steady_s())
        select.select([self._socket], [], [], STARTING_S)
        if not self._listen(steady_s()) or not self._is_ready:
            self._kill()
            cause = self._process.communicate()[0].strip()
            raise UsageError(cause or f"the relay on pin {settings.pin} did not start")

    def release(self, until_s: float) -> bool:
        with suppress(OSError):
            return self._is_ready and bool(self._socket.send(UNTIL.pack(until_s)))
        return False

    def service(self, now_s: float) -> str | None:
        if not self._listen(now_s):
            self._is_ready = False
            if now_s - self._started_s >= RESTART_EVERY_S:
                self._kill()
                self._process.communicate()
                self._start(now_s)
        return None if self._is_ready else "the relay's process stopped, and is being started again"

    def close(self) -> None:
        self._socket.close()
        try:
            self._process.communicate(timeout=SILENT_S)
        except subprocess.TimeoutExpired:
            self._kill()
            self._process.communicate()
        if self._process.returncode:
            with suppress(UsageError):
                output_pin(self._settings.pin, active_high=self._settings.active_high).close()

    def _start(self, now_s: float) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        with theirs:
            # In a session of its own, no Ctrl-C, Ctrl-Z or hang-up reaches it.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._settings.model_dump_json()],
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
        self._is_ready, self._started_s, self._due_s = False, now_s, now_s + STARTING_S

    def _listen(self, now_s: float) -> bool:
        """Whether the child is alive."""
        try:
            if not self._socket.recv(4096):
                return False
            self._is_ready, self._due_s = True, now_s + SILENT_S
        except BlockingIOError:
            pass
        except OSError:
            return False
        return now_s < self._due_s

    def _kill(self) -> None:
        self._process.kill()
        self._socket.close()


def _serve(settings: RelaySettings, agent: socket.socket) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    relay, off_s = output_pin(settings.pin, active_high=settings.active_high), -inf
    try:
        while True:
            with suppress(BlockingIOError):
                agent.send(b".", socket.MSG_DONTWAIT)
            left_s = off_s - steady_s()
            if select.select([agent], [], [], left_s if 0 < left_s < BEAT_S else BEAT_S)[0]:
                if len(request := agent.recv(UNTIL.size, socket.MSG_WAITALL)) < UNTIL.size:
                    return
                (off_s,) = UNTIL.unpack(request)
            switch(relay, steady_s() < off_s)
    finally:
        relay.off()


if __name__ == "__main__":
    try:
        with suppress(ConnectionError):
            _serve(RelaySettings.model_validate_json(sys.argv[1]), socket.socket(fileno=sys.stdin.fileno()))
    except UsageError as error:
        print(error)
