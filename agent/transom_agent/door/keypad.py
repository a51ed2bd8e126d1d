"""From an OSDP keypad's keys to PINs. No clock, no I/O."""

from math import inf

from transom_protocol.door.pin import MAX_DIGITS

ENTER = b"\r#"
"""The standard sends the # key as a carriage return, and some readers send it as it is."""
FORGET_AFTER_S = 5.0


class Keypad:
    def __init__(self) -> None:
        self._digits, self._pressed_s = "", -inf

    def press(self, keys: bytes, now_s: float) -> list[str]:
        """The PINs that these keys complete. Any key but a digit starts afresh."""
        if now_s - self._pressed_s > FORGET_AFTER_S:
            self.clear()
        self._pressed_s, pins = now_s, []
        for key in keys:
            if key in ENTER and self._digits:
                pins.append(self._digits)
            self._digits = (self._digits + chr(key))[: MAX_DIGITS + 1] if bytes([key]).isdigit() else ""
        return pins

    def clear(self) -> None:
        self._digits = ""
