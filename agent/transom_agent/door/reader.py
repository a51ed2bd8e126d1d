"""The agent as control panel to an OSDP badge reader, with its keypad, inputs, lamp and buzzer."""

from dataclasses import replace
from math import inf

import osdp
from osdp import commands, events

from transom_agent.door.bus import Bus
from transom_agent.door.bus_key import BusKey
from transom_agent.door.keypad import Keypad
from transom_agent.door.packets import FMT
from transom_agent.door.port import GAP_S
from transom_agent.door.signals import TICK_S, Colour, Signal
from transom_agent.door_settings import BusSettings
from transom_protocol.messages import Card

HANDSHAKE_S = 4.0
"""After this it starts afresh, where libosdp would wait five minutes."""
SETTLING_S = 0.5
"""A reader may keep the cards that it read while no one polled it, and tells of them first."""
SHOWN_S, SHOW_EVERY_S = 3.0, 1.0
"""Each signal is temporary, so a reader whose agent has died falls back to `OUT_OF_SERVICE` by itself."""
TEXT_TROUBLE_S = 5.0
"""libosdp drops a card that comes as osdp_FMT. That is reported for long enough to reach the server."""
ASK_EVERY_S = 2.0
"""A reader tells of changes by itself, but must be asked how things stand when a session begins."""
INPUTS, LOCAL = osdp.StatusReportType.Input, osdp.StatusReportType.Local
COLOURS = {
    Colour.DARK: osdp.LEDColor.Black,
    Colour.RED: osdp.LEDColor.Red,
    Colour.GREEN: osdp.LEDColor.Green,
    Colour.AMBER: osdp.LEDColor.Amber,
}


class OsdpReader:
    def __init__(
        self, settings: BusSettings, key: BusKey, *, pairing: bool = False, has_inputs: bool = False
    ) -> None:
        self._address, self._keypad = settings.address, Keypad()
        self._wanted = [LOCAL, INPUTS] if has_inputs else [LOCAL]
        self._status: dict[osdp.StatusReportType, bytes] = {}
        """In this session."""
        self._is_tampered, self._asked_s = False, -inf
        self._bus = Bus(
            settings, key, lambda info: osdp.ControlPanel([info], osdp.LogLevel.Warning), pairing=pairing
        )
        self._secure_s = self._unsettled_s = self._signal_s = self._show_due_s = -inf

    @property
    def _secure(self) -> osdp.ControlPanel | None:
        link = self._bus.link
        return link[0] if link and link[0].is_sc_active(self._address) else None

    @property
    def is_paired(self) -> bool:
        """A session under the installation key is secure, but never online."""
        return bool((bus := self._secure) and bus.is_online(self._address))

    def service(self, now_s: float) -> str | None:
        if bus := self._secure:
            self._secure_s = now_s
            self._ask_for_status(bus, now_s)
        else:
            self._status.clear()
            self._unsettled_s = now_s
            if now_s - max(self._secure_s, self._bus.opened_s) > HANDSHAKE_S:
                self._bus.close()
        self._bus.keep_open(now_s)
        if self._bus.link and now_s - self._bus.link[1].code_heard_s.get(FMT, -inf) < TEXT_TROUBLE_S:
            return "the reader sent a card as text (osdp_FMT): set it to send raw bits (osdp_RAW)"
        return self._bus.trouble(now_s, is_secure=self._secure_s == now_s)

    def entries(self, now_s: float) -> list[Card | str]:
        if not self._bus.link:
            return []
        (bus, port), entries = self._bus.link, list[Card | str]()
        while event := bus.get_event(self._address, timeout=-1):
            is_old = (
                now_s - port.heard_s > GAP_S or now_s - max(port.resumed_s, self._unsettled_s) < SETTLING_S
            )
            match event:
                case events.Status() if self._secure:
                    self._note_status(event)
                case events.CardRead() | events.KeyPress() if is_old:
                    self._unsettled_s = now_s
                case events.CardRead(bits=int(bits)) if bits:
                    self._keypad.clear()
                    entries.append(Card(event.data, bits))
                case events.KeyPress():
                    entries += self._keypad.press(event.data, now_s)
        return entries

    def input_level(self, number: int) -> bool | None:
        """None while the reader is away, and for a supervised line that is cut or shorted."""
        report = self._status.get(INPUTS, b"")
        return bool(report[number]) if number < len(report) and report[number] <= 1 else None

    def is_tampered(self) -> bool:
        """By its own switch, or by a fault on a supervised line."""
        return self._is_tampered

    def show(self, signal: Signal, since_s: float, now_s: float) -> None:
        is_new, self._signal_s = since_s != self._signal_s, since_s
        if not (bus := self._secure) or not (is_new or now_s >= self._show_due_s):
            return
        self._show_due_s, pattern, fallback = now_s + SHOW_EVERY_S, signal.value, Signal.OUT_OF_SERVICE.value
        temporary = commands.TemporaryLEDParams(
            on_count=pattern.on,
            off_count=pattern.off,
            on_color=COLOURS[pattern.colour],
            timer_count=round(SHOWN_S / TICK_S),
        )
        permanent = commands.PermanentLEDParams(
            on_count=fallback.on, off_count=fallback.off, on_color=COLOURS[fallback.colour]
        )
        if is_new:
            bus.flush_commands(self._address)  # Commands go before polls, so a queue would delay a badge.
            self._asked_s = -inf
        bus.submit_command(self._address, commands.LED(temporary=temporary, permanent=permanent))
        if is_new and pattern.beeps:
            bus.submit_command(
                self._address, commands.Buzzer(on_count=1, off_count=1, rep_count=pattern.beeps)
            )

    def show_for_panel(self, command: commands.LED | commands.Buzzer, now_s: float) -> None:
        """The panel has the last word on a badge, so the visitor must see its answer."""
        if not (bus := self._secure):
            return
        if isinstance(command, commands.Buzzer):
            bus.submit_command(self._address, replace(command, rep_count=command.rep_count or 1))
        elif temporary := command.temporary or _for_a_while(command.permanent):
            bus.submit_command(self._address, commands.LED(temporary=temporary))
            self._show_due_s = now_s + min(temporary.timer_count * TICK_S, SHOWN_S)

    def close(self) -> None:
        self._bus.close()

    def _ask_for_status(self, bus: osdp.ControlPanel, now_s: float) -> None:
        if now_s - self._asked_s >= ASK_EVERY_S and bus.is_online(self._address):
            self._asked_s = now_s
            for kind in self._wanted:
                if kind not in self._status:
                    bus.submit_command(self._address, commands.Status(type=kind))

    def _note_status(self, status: events.Status) -> None:
        if status.type in self._wanted:
            self._status[status.type] = status.report
            has_fault = any(level > 1 for level in self._status.get(INPUTS, b""))
            self._is_tampered = has_fault or any(self._status.get(LOCAL, b"")[:1])


def _for_a_while(lasting: commands.PermanentLEDParams | None) -> commands.TemporaryLEDParams | None:
    """The reader's permanent state is kept for `OUT_OF_SERVICE`."""
    if lasting is None:
        return None
    return commands.TemporaryLEDParams(
        on_count=lasting.on_count,
        off_count=lasting.off_count,
        on_color=lasting.on_color,
        off_color=lasting.off_color,
        timer_count=round(SHOWN_S / TICK_S),
    )
