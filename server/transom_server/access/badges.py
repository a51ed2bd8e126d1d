"""Who holds this badge?"""

import re
from dataclasses import dataclass

from sqlalchemy import Connection

from transom_protocol.messages import Card
from transom_server.storage.badges import MAX_LENGTH, find_badge
from transom_server.storage.people import person_with_id


@dataclass(frozen=True)
class Holder:
    id: str
    name: str
    has_face: bool
    badge_only: bool
    """Their badge is enough, with no face."""
    suspended: bool


def holder_of(connection: Connection, number: str) -> Holder | None:
    """The number may be written in any form that `badge_number` takes, or it is an InputError."""
    if len(number) > MAX_LENGTH or not (badge := find_badge(connection, number)):  # A card can be longer.
        return None
    person = person_with_id(connection, badge.person_id)
    return Holder(person.id, person.name, bool(person.looks), person.badge_only, person.suspended)


def number_on_card(data: bytes, bits: int) -> str:
    """From a reader's raw bits, the first of them highest in the first byte, to the number that is issued.

    The common 26-bit format (H10301) is even parity, 8 bits of facility, 16 of card and odd parity.
    Any other card is known by all of its bits, as one number.
    """
    value = int.from_bytes(data) >> (8 * len(data) - bits)
    if bits == 26 and (value >> 13).bit_count() % 2 == 0 and (value & 0x1FFF).bit_count() % 2 == 1:
        return f"{value >> 17 & 0xFF}:{value >> 1 & 0xFFFF}"
    return str(value)


def card_with_number(number: str) -> Card | None:
    """The way back, for the 26-bit format. Any other number does not say how many bits its card has."""
    parts = re.fullmatch(r"([0-9]+):([0-9]+)", number)
    if not parts or int(parts[1]) > 0xFF or int(parts[2]) > 0xFFFF:
        return None
    body = int(parts[1]) << 16 | int(parts[2])
    even, odd = (body >> 12).bit_count() % 2, 1 - (body & 0xFFF).bit_count() % 2
    return Card(((even << 25 | body << 1 | odd) << 6).to_bytes(4), 26)
