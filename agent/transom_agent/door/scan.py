"""Finds an OSDP reader's speed and address, by asking who is there. It changes nothing on the reader."""

from binascii import crc_hqx
from typing import get_args

import serial

from transom_agent.door.packets import BROADCAST, CRC_BIT, CRC_START, HEADER_BYTES, MARK, START, last_packet
from transom_agent.door_settings import Baud, BusSettings
from transom_protocol.clock import steady_s
from transom_protocol.errors import InputError
from transom_protocol.progress import Progress, unreported

ID_REQUEST = b"\x61\x00"
REPLY_S = 0.25
"""OSDP gives a reader 200 ms to begin its answer."""
BAUDS = get_args(get_args(Baud)[0])


def find_reader(port: str, progress: Progress = unreported) -> BusSettings | None:
    """A reader that has a key may refuse the question, which is an answer too."""
    try:
        with serial.Serial(port, timeout=0.01, write_timeout=1, exclusive=True) as line:
            for baud in BAUDS:
                line.baudrate = baud
                if _answers(line, 0) or _answers(line, BROADCAST):
                    for address in progress(range(BROADCAST), "Looking for the reader's address"):
                        if _answers(line, address):
                            return BusSettings(port=port, baud=baud, address=address)
    except OSError as error:
        raise InputError(f"{port} cannot be used: {error}") from error
    return None


def _answers(line: serial.Serial, address: int) -> bool:
    size = HEADER_BYTES + len(ID_REQUEST) + 2
    asked = START + bytes([address]) + size.to_bytes(2, "little") + bytes([CRC_BIT]) + ID_REQUEST
    line.reset_input_buffer()
    line.write(MARK + asked + crc_hqx(asked, CRC_START).to_bytes(2, "little"))
    heard, due_s = b"", steady_s() + REPLY_S
    while steady_s() < due_s:
        packet, heard = last_packet(heard + line.read(line.in_waiting or 1))
        if packet and packet.is_reply and address in (packet.address, BROADCAST):
            return True
    return False
