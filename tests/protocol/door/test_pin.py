import pytest

from transom_protocol.door.pin import hash_pin, pin_matches
from transom_protocol.errors import InputError
from transom_protocol.messages import Attempt


def test_a_hash_is_salted_and_matches_its_pin_alone():
    stored = hash_pin("073194")
    assert [pin_matches(pin, stored) for pin in ("073194", "73194", "")] == [True, False, False]
    assert stored != hash_pin("073194")
    assert not any(pin_matches("", damaged) for damaged in ("", stored[:-1], stored.replace("$14$", "$40$")))


@pytest.mark.parametrize("pin", ["258", "2580258025802", "25 80", "٢٥٨٠", "2580\n", "0000", "7890", "654321"])
def test_a_pin_that_no_keypad_sends_or_anyone_would_guess_is_refused_without_being_repeated(pin):
    with pytest.raises(InputError) as raised:
        hash_pin(pin)
    assert pin not in str(raised.value)


def test_a_message_does_not_show_its_pin():
    assert "2580" not in f"{Attempt(1, 0, pin='2580')} {[Attempt(1, 0, pin='2580')]}"
