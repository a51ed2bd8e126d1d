"""An RS-485 port as libosdp's channel, and a device on it that is opened again whenever it fails."""

from collections.abc import Callable
from math import inf
from typing import Generic, TypeVar

import osdp
import serial

from transom_agent.door_settings import BusSettings
from transom_protocol.clock import steady_s

D = TypeVar("D", osdp.ControlPanel, osdp.PeripheralDevice)

REOPEN_EVERY_S = 1.0
WRITE_TIMEOUT_S = 0.2
GAP_S = 1.0
"""A working bus is polled many times in this."""
STARTING_S = 5.0
"""A first handshake that takes no longer than this is no trouble."""


class Port(osdp.Channel):
    """libosdp calls it from C, on a thread of its own, so it keeps its errors for its owner."""

    def __init__(self, settings: BusSettings) -> None:
        self._serial = serial.Serial(
            settings.port, settings.baud, timeout=0, write_timeout=WRITE_TIMEOUT_S, exclusive=True
        )
        self.error: Exception | None = None
        self.heard_s = self.resumed_s = -inf
        """When bytes last came, and when they last came after a gap."""
        self.written = b""
        self.mute_from_s = inf

    def read(self, max_bytes: int) -> bytes:
        if steady_s() >= self.mute_from_s:
            return b""
        if data := self._guarded(lambda: self._serial.read(max_bytes)):
            if (now_s := steady_s()) - self.heard_s > GAP_S:
                self.resumed_s = now_s
            self.heard_s = now_s
        return data or b""

    def write(self, buf: bytes) -> int:
        if steady_s() < self.mute_from_s:
            self._guarded(lambda: self._serial.write(buf))
        self.written = buf
        return len(buf)

    def flush(self) -> None:
        self._guarded(self._serial.reset_input_buffer)

    def close(self) -> None:
        self._serial.close()

    def _guarded(self, call: Callable[[], bytes | None]) -> bytes | None:
        try:
            return call()
        except Exception as error:  # noqa: BLE001 - pyserial lets termios's own errors through
            self.error = error
            return None


class Bus(Generic[D]):
    """Nothing passes on it without the secure channel, under the site's own key."""

    def __init__(self, name: str, settings: BusSettings, make: Callable[[osdp.PDInfo], D]) -> None:
        self._name, self._settings = name, settings
        self._make: Callable[[osdp.PDInfo], D] = make
        self.link: tuple[D, Port] | None = None
        self.opened_s, self._started_s = -inf, steady_s()
        self._error: Exception | None = None
        osdp.set_log_handler(lambda *_: None)  # It would repeat itself at each retry. `trouble` says it once.

    def keep_open(self, now_s: float) -> None:
        if self.link and (error := self.link[1].error):
            self._error = error
            self.close()
        if self.link is None and now_s - self.opened_s >= REOPEN_EVERY_S:
            self.opened_s = now_s
            try:
                self._open()
                self._error = None
            except OSError as error:
                self._error = error

    def trouble(self, now_s: float, *, is_secure: bool) -> str | None:
        if self._error:
            return f"the {self._name}'s port {self._settings.port} cannot be used: {self._error}"
        if is_secure or now_s - self._started_s < STARTING_S:
            return None
        return f"no secure channel with the {self._name}: check its wires, baud, address and key"

    def close(self) -> None:
        if self.link:
            (device, port), self.link = self.link, None
            device.teardown()
            port.close()

    def _open(self) -> None:
        settings, port = self._settings, Port(self._settings)
        flags = [osdp.LibFlag.EnforceSecure]
        info = osdp.PDInfo(settings.address, port, settings.key_bytes, flags=flags, baud_rate=settings.baud)
        device = self._make(info)
        device.start()
        self.link = device, port
