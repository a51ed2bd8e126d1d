import pytest

from transom_protocol.errors import UsageError
from transom_protocol.keys import DEFAULT_PORT, Address, Contact, KeyPair

KEY = "ab" * 32


@pytest.mark.parametrize(
    ("typed", "host", "port"),
    [
        ("hall.example:80", "hall.example", 80),
        (" tcp://192.0.2.7:0\r\n", "192.0.2.7", 0),
        ("hall", "hall", DEFAULT_PORT),
        ("[::1]:9", "::1", 9),
    ],
)
def test_a_contact_reads_as_typed_and_prints_as_it_reads(typed, host, port):
    contact = Contact.parse(f" {KEY.upper()}@{typed}")
    assert contact == Contact(bytes.fromhex(KEY), Address(host, port)) == Contact.parse(str(contact))


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ("hall:1", "KEY@HOST:PORT"),
        (f"{KEY[1:]}@hall", "64 hexadecimal"),
        (f"{KEY}@hall:70000", "not an address"),
        (f"{KEY}@ipc:///socket", "not an address"),
    ],
)
def test_a_mistyped_contact_is_explained(typed, complaint):
    with pytest.raises(UsageError, match=complaint):
        Contact.parse(typed)


def test_a_key_pair_never_prints_its_secret():
    assert repr(KeyPair.generate()) == "KeyPair()"
