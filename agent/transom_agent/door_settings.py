"""What `[door]` in `agent.toml` may say. docs/door.md has the wiring."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from transom_protocol.door.state import Line

INSTALLATION_KEY = bytes(range(0x30, 0x40))
"""SCBK-D, which the OSDP standard publishes."""

Pin = Annotated[int, Field(ge=0, le=53, description="By its GPIO (BCM) number.")]
Baud = Annotated[
    Literal[9600, 19200, 38400, 57600, 115200, 230400],
    BeforeValidator(lambda baud: int(baud) if isinstance(baud, str) else baud),  # From the environment.
]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class BusSettings(_Section):
    port: str = Field(min_length=1)
    baud: Baud = 9600
    address: int = Field(default=0, ge=0, le=126)
    key: SecretStr | None = None
    """Or the one from `transom pair-osdp`."""

    @property
    def key_bytes(self) -> bytes | None:
        return bytes.fromhex(self.key.get_secret_value()) if self.key else None

    @field_validator("key")
    @classmethod
    def _is_a_secret(cls, key: SecretStr) -> SecretStr:
        text = key.get_secret_value()
        if not re.fullmatch(r"\s*([0-9A-Fa-f]{2}\s*){16}", text, re.ASCII):
            raise ValueError("must be 32 hexadecimal digits, as from `openssl rand -hex 16`")
        if bytes.fromhex(text) == INSTALLATION_KEY or len(set(bytes.fromhex(text))) == 1:
            raise ValueError("anyone can guess this key; make one with `openssl rand -hex 16`")
        return key


class PanelSettings(BusSettings):
    pass_badges_when_away: bool = False
    """While the server is away, every badge goes to the panel with no face checked."""


class RelaySettings(_Section):
    pin: Pin
    active_high: bool
    """It has no default, since the wrong one would hold the door open."""
    unlock_s: float = Field(default=3, ge=0.1, le=30)


class LampSettings(_Section):
    green_pin: Pin
    red_pin: Pin


class BuzzerSettings(_Section):
    pin: Pin


class InputSettings(_Section):
    pin: Pin | None = None
    reader_input: int | None = Field(default=None, ge=0, le=63)
    active_high: bool
    """It has no default, since the wrong one could hold the door open."""
    debounce_s: float = Field(default=0.05, ge=0, le=2)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.pin is None) == (self.reader_input is None):
            raise ValueError("needs either a pin or a reader_input, and not both")
        return self


class HardwareSettings(_Section):
    relay: RelaySettings | None = None
    panel: PanelSettings | None = None
    reader: BusSettings | None = None
    lamp: LampSettings | None = None
    buzzer: BuzzerSettings | None = None
    contact: InputSettings | None = None
    exit_button: InputSettings | None = None
    fire: InputSettings | None = None
    tamper: InputSettings | None = None

    @property
    def inputs(self) -> dict[Line, InputSettings]:
        return {line: wired for line in Line if (wired := getattr(self, line))}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.relay) == bool(self.panel):
            raise ValueError("needs either a relay or a panel, and not both")
        pins = [each.pin for each in (self.relay, self.buzzer) if each]
        pins += [self.lamp.green_pin, self.lamp.red_pin] if self.lamp else []
        pins += [one.pin for one in self.inputs.values() if one.pin is not None]
        at_reader = [one.reader_input for one in self.inputs.values() if one.reader_input is not None]
        if at_reader and not self.reader:
            raise ValueError("a reader_input needs a reader")
        if len(set(at_reader)) < len(at_reader):
            raise ValueError("two inputs have the same reader_input")
        if self.panel and self.inputs.keys() - {Line.TAMPER}:
            raise ValueError(
                "a panel has the lock, so wire the contact, the exit button and the fire alarm to it"
            )
        if len(set(pins)) < len(pins):
            raise ValueError("two devices have the same pin")
        if self.reader and self.panel and self.reader.port == self.panel.port:
            raise ValueError("the reader and the panel need a port each")
        return self
