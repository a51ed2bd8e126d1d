"""The agent as an OSDP reader to the site's own panel, which opens the door or does not."""

import logging
from collections.abc import Callable
from math import inf

import osdp
from osdp import commands, events

from transom_agent.door.bus import Bus
from transom_agent.door_settings import BusSettings
from transom_protocol.clock import steady_s
from transom_protocol.messages import Card

log = logging.getLogger(__name__)

ANSWER_S = 3.0
"""For this long after a badge, the panel's lamp and buzzer commands are taken for its answer."""
CAPABILITIES = (
    osdp.Capability.CardDataFormat,
    osdp.Capability.LEDControl,
    osdp.Capability.AudibleControl,
)


class OsdpPanel:
    """A card waits in libosdp until the panel polls, and is sent again if the panel repeats its poll.

    So the port falls mute when the card expires, unless the panel has gone on to another exchange by then.
    """

    open_s = ANSWER_S

    def __init__(
        self, settings: BusSettings, on_answer: Callable[[commands.LED | commands.Buzzer, float], None]
    ) -> None:
        self._bus, self._on_answer = Bus("panel", settings, self._peripheral), on_answer
        self._offered_s = -inf
        self._card_packet: bytes | None = None

    def open(self, card: Card | None, expires_s: float) -> bool:
        if not (card and self._bus.link):
            return False
        device, port = self._bus.link
        with device.lock:
            if not device.is_sc_active() or port.mute_from_s < inf:
                return False
            port.mute_from_s, self._card_packet, self._offered_s = expires_s, None, steady_s()
            return device.submit_event(events.CardRead(data=card.data, bits=card.bits))

    def service(self, now_s: float) -> str | None:
        self._withdraw_expired_card(now_s)
        self._bus.keep_open(now_s)
        device = self._bus.link[0] if self._bus.link else None
        while device and (command := device.get_command(timeout=-1)):
            if isinstance(command, commands.LED | commands.Buzzer) and now_s - self._offered_s < ANSWER_S:
                self._on_answer(command, now_s)
        return self._bus.trouble(now_s, is_secure=bool(device and device.is_sc_active()))

    def close(self) -> None:
        self._bus.close()

    def _withdraw_expired_card(self, now_s: float) -> None:
        if not self._bus.link:
            return
        device, port = self._bus.link
        with device.lock:
            if self._card_packet not in (None, port.written):
                port.mute_from_s, self._card_packet = inf, None
            if now_s < port.mute_from_s:
                return
            log.warning("the panel did not take a card in time")
            if device.flush_events():
                port.mute_from_s = inf
                return
        self._bus.close()  # Only a new session forgets the last reply.
        self._card_packet = None

    def _peripheral(self, info: osdp.PDInfo) -> osdp.PeripheralDevice:
        capabilities = osdp.PDCapabilities([osdp.PDCapability(each) for each in CAPABILITIES])
        return osdp.PeripheralDevice(info, capabilities, osdp.LogLevel.Error, _answer, self._note_sent)

    def _note_sent(self, _card: osdp.Event, status: osdp.CompletionStatus) -> None:
        if status is osdp.CompletionStatus.Ok and (link := self._bus.link):
            self._card_packet = link[1].written


def _answer(command: osdp.Command) -> osdp.Command | None:
    match command:
        case commands.Keyset() | commands.Comset():  # They would be lost at the next start.
            raise osdp.NakError(osdp.NakCode.Record)
        case commands.Status(type=osdp.StatusReportType.Local):
            return commands.Status(type=command.type, report=bytes(2))  # No tampering, and no loss of power.
    return None
