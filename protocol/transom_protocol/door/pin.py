"""PINs. One is kept only as a salted scrypt hash, which is slow to guess at."""

import hashlib
import hmac
import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

from transom_protocol.errors import InputError

MIN_DIGITS, MAX_DIGITS = 4, 12
COST = 14
"""scrypt's N, as a power of two. A Raspberry Pi must manage it while someone waits at the door."""
FREE_TRIES = 5
FIRST_BLOCK_S, LONGEST_BLOCK_S = 60.0, 3600.0


@dataclass(frozen=True)
class WrongPins:
    """One person's, in a row. After a few, each one blocks their PIN for twice as long."""

    count: int = 0
    changed_at: datetime = datetime(1970, 1, 1, tzinfo=UTC)

    def block(self, at: datetime) -> bool:
        """A clock that is put back far gives one more try, and the count goes on."""
        block_s: float = min(FIRST_BLOCK_S * 2 ** min(self.count - FREE_TRIES, 16), LONGEST_BLOCK_S)
        return self.count >= FREE_TRIES and abs(at - self.changed_at).total_seconds() < block_s


def hash_pin(pin: str) -> str:
    """The form to store. No error repeats the PIN."""
    if not re.fullmatch(f"[0-9]{{{MIN_DIGITS},{MAX_DIGITS}}}", pin):
        raise InputError(f"a PIN has {MIN_DIGITS} to {MAX_DIGITS} digits, and nothing else")
    if {(int(after) - int(before)) % 10 for before, after in pairwise(pin)} in ({0}, {1}, {9}):
        raise InputError("that PIN is among the first that anyone would try: its digits repeat or count")
    return _hashed(pin, COST, secrets.token_hex(16))


def pin_matches(pin: str, stored: str) -> bool:
    parts = re.fullmatch(r"scrypt\$(1[0-4]|[1-9])\$([0-9a-f]+)\$[0-9a-f]+", stored)
    return bool(parts and hmac.compare_digest(_hashed(pin, int(parts[1]), parts[2]), stored))


def _hashed(pin: str, cost: int, salt: str) -> str:
    digest = hashlib.scrypt(pin.encode(), salt=salt.encode(), n=2**cost, r=8, p=1, dklen=16)
    return f"scrypt${cost}${salt}${digest.hex()}"
