"""Curve25519 keys and addresses, as people type them.

Keys are written in hexadecimal: ZeroMQ's own Z85 has characters that a shell would interpret.
"""

import re
from dataclasses import dataclass, field
from typing import Self

import zmq
from zmq.utils import z85

from transom_protocol.errors import UsageError

DEFAULT_PORT = 7357

_HOST_AND_PORT = re.compile(
    r"(?:tcp://)?(?P<host>[\w.-]+|\[[0-9a-f:.]+\])(?::(?P<port>\d{1,5}))?", re.A | re.I
)


def parse_key(text: str) -> bytes:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text.strip()):
        raise UsageError(f"{text!r} is not a key, which has 64 hexadecimal digits")
    return bytes.fromhex(text.strip())


@dataclass(frozen=True)
class KeyPair:
    secret: bytes = field(repr=False)

    @classmethod
    def generate(cls) -> Self:
        return cls(z85.decode(zmq.curve_keypair()[1]))

    @property
    def public(self) -> bytes:
        return bytes(z85.decode(zmq.curve_public(z85.encode(self.secret))))


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str, default_port: int = DEFAULT_PORT) -> Self:
        match = _HOST_AND_PORT.fullmatch(text.strip())
        if not match or int(match["port"] or 0) > 65_535:
            raise UsageError(f"{text!r} is not an address, such as 192.0.2.7:{default_port}")
        return cls(match["host"].strip("[]"), int(match["port"] or default_port))

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.host

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if self.is_ipv6 else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Contact:
    """All that a camera needs to reach a server and to trust it. None of it is secret."""

    key: bytes
    address: Address

    @classmethod
    def parse(cls, text: str) -> Self:
        key, at, address = text.partition("@")
        if not at:
            raise UsageError(f"{text!r} is not KEY@HOST:PORT, which `transom serve` prints when it starts")
        return cls(parse_key(key), Address.parse(address))

    def __str__(self) -> str:
        return f"{self.key.hex()}@{self.address}"
