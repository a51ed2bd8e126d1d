"""The agent as an OSDP reader to the site's own panel, which opens the door or does not."""

import logging
from collections.abc import Callable
from math import inf

import osdp
from osdp import commands, events

from transom_agent.door.bus import Bus
from transom_agent.door.bus_key import BusKey
from transom_agent.door_settings import BusSettings
from transom_protocol.clock import steady_s
from transom_protocol.errors import UsageError
from transom_protocol.messages import Card

log = logging.getLogger(__name__)

ANSWER_S = 3.0
"""For this long after a badge, the panel's lamp and buzzer commands are taken for its answer."""
CAPABILITIES = (
    osdp.PDCapability(osdp.Capability.CardDataFormat, 1, 0),  # Raw bits.
    osdp.PDCapability(osdp.Capability.LEDControl, 4, 1),  # One lamp: timed, in three colours.
    osdp.PDCapability(osdp.Capability.AudibleControl, 2, 1),  # One buzzer: timed.
)
ALL_IS_WELL = events.Status(type=osdp.StatusReportType.Local, report=bytes(2))
"""No tampering, and no loss of power."""


class OsdpPanel:
    """A card waits in libosdp until the panel polls, and is sent again if the panel repeats its poll.

    So the port falls mute when the card expires, unless the panel has gone on to another exchange by then.
    """

    def __init__(
        self,
        settings: BusSettings,
        key: BusKey,
        on_answer: Callable[[commands.LED | commands.Buzzer, float], None] = lambda *_: None,
        *,
        pairing: bool = False,
    ) -> None:
        self._bus = Bus(settings, key, self._peripheral, pairing=pairing)
        self._settings, self._key, self._on_answer = settings, key, on_answer
        self._card, self._offered_s = events.CardRead(), -inf
        self._card_packet: bytes | None = None
        self._has_new_key = False

    @property
    def is_paired(self) -> bool:
        if not self._bus.link:
            return False
        with (device := self._bus.link[0]).lock:
            return self._has_new_key and device.is_sc_active()

    def offer(self, card: Card | None, expires_s: float) -> bool:
        if not (card and self._bus.link):
            return False
        device, port = self._bus.link
        with device.lock:
            if not device.is_sc_active() or port.mute_from_s < inf:
                return False
            port.mute_from_s, self._card_packet, self._offered_s = expires_s, None, steady_s()
            self._card = events.CardRead(data=card.data, bits=card.bits)
            return device.submit_event(self._card)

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
        capabilities = osdp.PDCapabilities([*CAPABILITIES])
        return osdp.PeripheralDevice(info, capabilities, osdp.LogLevel.Warning, self._obey, self._note_sent)

    def _note_sent(self, event: osdp.Event, status: osdp.CompletionStatus) -> None:
        if isinstance(event, events.CardRead) and status is osdp.CompletionStatus.Ok and self._bus.link:
            self._card_packet = self._bus.link[1].written

    def _obey(self, command: osdp.Command) -> None:
        match command:
            case commands.Status(type=ALL_IS_WELL.type) if self._bus.link:
                self._report(self._bus.link[0], ALL_IS_WELL)
            case commands.Status():  # There are no inputs, outputs or attached readers to report on.
                raise osdp.NakError(osdp.NakCode.Record)
            case commands.Keyset(data=key):
                self._take_key(key)
            case commands.Comset(address=address, baud_rate=baud):
                if (address, baud) != (self._settings.address, self._settings.baud):
                    log.warning(
                        "the panel asks for address %d at %d baud: set [door.panel] so", address, baud
                    )
                    raise osdp.NakError(osdp.NakCode.Record)

    def _report(self, device: osdp.PeripheralDevice, status: events.Status) -> None:
        """libosdp would leave a returned report unencrypted. It encrypts one that is first in its queue."""
        had_card = device.flush_events()
        device.submit_event(status)
        if had_card:
            device.submit_event(self._card)

    def _take_key(self, key: bytes) -> None:
        """libosdp passes one on only from a panel that knows the present key, or while pairing."""
        try:
            self._key.store(key)
        except UsageError as error:
            log.warning("the panel's new key was refused: %s", error)
            raise osdp.NakError(osdp.NakCode.Record) from error
        log.info("the panel has set a new key")
        self._has_new_key = True
