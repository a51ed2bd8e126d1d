"""A door's other side: a libosdp reader and a libosdp panel on ptys, and mock pins that log their levels."""

import os
import tty
from contextlib import suppress

import osdp
from osdp import commands, events

from tests.daemons import eventually
from transom_agent.door.reader import SETTLING_S
from transom_protocol.clock import steady_s

READER_KEY, PANEL_KEY, OTHER_KEY = (bytes(range(first, first + 16)).hex() for first in (1, 101, 201))
RELAY, GREEN, RED, BUZZER = 17, 22, 23, 24
INPUTS, LOCAL = osdp.StatusReportType.Input, osdp.StatusReportType.Local
EXIT_BUTTON, FIRE = 5, 6
CARD_PACKET_BYTES = 30
"""In the secure channel. The reply to an idle poll is half as long."""

LOGGED_PINS = """
import os
from gpiozero import Device
from gpiozero.pins.mock import MockFactory, MockPin

class LoggedPin(MockPin):
    def output_with_state(self, state):
        super().output_with_state(state)
        self._log()

    def _get_state(self):
        is_grounded = os.path.exists(os.path.join(os.path.dirname(__file__), f"{self.info.name}.grounded"))
        return super()._get_state() and not is_grounded

    def _change_state(self, value):
        if (changed := super()._change_state(value)) and self.function == "output":
            self._log()
        return changed

    def _log(self):
        with open(os.path.join(os.path.dirname(__file__), self.info.name), "a") as log:
            log.write(f"{os.getpid()} {int(self._state)}\\n")

Device.pin_factory = MockFactory(pin_class=LoggedPin)
"""


class Pins:
    """For processes that have `folder` on their PYTHONPATH. Like a real pin, each outlasts its process."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "sitecustomize.py").write_text(LOGGED_PINS)

    def _log(self, pin):
        file = self.folder / f"GPIO{pin}"
        return (
            [tuple(map(int, line.split())) for line in file.read_text().splitlines()] if file.exists() else []
        )

    def levels(self, pin):
        return [level for _, level in self._log(pin)]

    def is_high(self, pin):
        return self.levels(pin)[-1:] == [1]

    def ground(self, pin, is_closed=True):
        """A switch from an input to ground."""
        file = self.folder / f"GPIO{pin}.grounded"
        file.touch() if is_closed else file.unlink()

    def pulses(self, pin):
        return sum(self.levels(pin))

    def owner(self, pin):
        return self._log(pin)[-1][0]


class Pty(osdp.Channel):
    def __init__(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.path = os.ttyname(self._slave)
        self.loses_cards = False

    def read(self, max_bytes):
        with suppress(BlockingIOError):
            data = os.read(self._master, max_bytes)
            return b"" if self.loses_cards and len(data) >= CARD_PACKET_BYTES else data
        return b""

    def write(self, buf):
        return os.write(self._master, buf)

    def flush(self):
        pass

    def close(self):
        os.close(self._master)
        os.close(self._slave)


def _info(pty, key):
    if key is None:
        return osdp.PDInfo(0, pty)
    return osdp.PDInfo(0, pty, bytes.fromhex(key), flags=[osdp.LibFlag.EnforceSecure])


class BadgeReader:
    def __init__(self, key=READER_KEY):
        self.pty, self.commands, self._secure_s = Pty(), [], None
        self.status = {INPUTS: bytearray(2), LOCAL: bytearray(2)}
        kinds = (osdp.Capability.CardDataFormat, osdp.Capability.LEDControl, osdp.Capability.AudibleControl)
        inputs = osdp.PDCapability(osdp.Capability.ContactStatusMonitoring, 1, 2)
        self.device = osdp.PeripheralDevice(
            _info(self.pty, key),
            osdp.PDCapabilities([*map(osdp.PDCapability, kinds), inputs]),
            osdp.LogLevel.Emergency,
            self._obey,
        )
        self.device.start()

    def _obey(self, command):
        if isinstance(command, commands.Status):
            self._report(command.type)
        else:
            self.commands.append(command)

    def _report(self, kind):
        assert self.device.submit_event(events.Status(type=kind, report=bytes(self.status[kind])))

    def set_level(self, kind, number, level):
        self.status[kind][number] = level
        self._report(kind)

    def press(self, keys):
        for key in keys:
            assert self.device.submit_event(events.KeyPress(data=key.replace("#", "\r").encode()))

    def wait_until_polled(self):
        eventually(self.device.is_sc_active)
        settled_s = steady_s() + 2 * SETTLING_S
        eventually(lambda: steady_s() > settled_s)

    def present(self, card):
        assert self.device.submit_event(events.CardRead(data=card.data, bits=card.bits))

    @property
    def lamps(self):
        """Each colour and rhythm that it has shown."""
        shown = [command.temporary for command in self.commands if isinstance(command, commands.LED)]
        return [(one.on_color.name.lower(), one.on_count, one.off_count) for one in shown]

    @property
    def lamp(self):
        return next(reversed(self.lamps), None)

    @property
    def beeps(self):
        return [command.rep_count for command in self.commands if isinstance(command, commands.Buzzer)]

    def close(self):
        self.device.teardown()
        self.pty.close()


class SitePanel:
    def __init__(self):
        self.pty, self.device, self.cards = Pty(), None, []

    def start(self, key=PANEL_KEY):
        """Once the agent listens, since libosdp waits five minutes after a failure."""
        self.stop()
        self.device = osdp.ControlPanel([_info(self.pty, key)], osdp.LogLevel.Emergency, self._take)
        self.device.start()

    def connect(self):
        def attempt():
            self.start()
            return self.device.sc_wait(0, 3)

        eventually(attempt)

    def stop(self):
        if self.device:
            self.device.teardown()
            self.device = None

    def close(self):
        self.stop()
        self.pty.close()

    def _take(self, _address, event):
        if isinstance(event, events.CardRead):
            self.cards.append((event.data, event.bits))
        return 0
