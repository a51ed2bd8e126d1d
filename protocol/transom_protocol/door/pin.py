"""PINs. One is kept only as a salted scrypt hash, which is slow to guess at."""

import hashlib
import hmac
import re
import secrets
from itertools import pairwise
from math import inf

from transom_protocol.errors import InputError

MIN_DIGITS, MAX_DIGITS = 4, 12
COST = 14
"""scrypt's N, as a power of two. A Raspberry Pi must manage it while someone waits at the door."""
FREE_TRIES = 5
FIRST_BLOCK_S, LONGEST_BLOCK_S = 60.0, 3600.0


class WrongPins:
    """After a few in a row, each one blocks that PIN for twice as long. A new PIN starts afresh."""

    def __init__(self) -> None:
        self._by_hash: dict[str, tuple[int, float]] = {}

    def blocks(self, stored: str, now_s: float) -> bool:
        count, last_s = self._by_hash.get(stored, (0, -inf))
        block_s: float = min(FIRST_BLOCK_S * 2 ** min(count - FREE_TRIES, 16), LONGEST_BLOCK_S)
        return count >= FREE_TRIES and now_s < last_s + block_s

    def note(self, stored: str, now_s: float, *, was_right: bool) -> None:
        count, _ = self._by_hash.pop(stored, (0, -inf))
        if not was_right:
            self._by_hash[stored] = count + 1, now_s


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
