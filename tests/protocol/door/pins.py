from unittest.mock import patch

from transom_protocol.door import pin

PINS = {"ada": "2580", "bo": "731946", "grace": "90817263"}
with patch.object(pin, "COST", 1):  # The property tests try thousands.
    HASHES = {name: pin.hash_pin(digits) for name, digits in PINS.items()}
