"""A lamp and a buzzer on GPIO pins."""

import warnings

from gpiozero import GPIOZeroError, OutputDevice

from transom_agent.door.signals import Colour, Signal
from transom_agent.door_settings import BuzzerSettings, LampSettings
from transom_protocol.errors import UsageError


def output_pin(pin: int, *, active_high: bool = True) -> OutputDevice:
    """Off from the moment that it is an output."""
    try:
        with warnings.catch_warnings(action="ignore"):  # gpiozero warns of each driver that it tries.
            return OutputDevice(pin, active_high=active_high, initial_value=False)
    except GPIOZeroError as error:
        raise UsageError(f"GPIO {pin} cannot be used: {error} On a Raspberry Pi, install lgpio.") from error
    except Exception as error:  # Each driver has errors of its own.
        raise UsageError(f"GPIO {pin} cannot be used: {error}") from error


class Lamp:
    """Red and green, which make amber together."""

    def __init__(self, settings: LampSettings) -> None:
        self._pins = {Colour.RED: output_pin(settings.red_pin), Colour.GREEN: output_pin(settings.green_pin)}

    def show(self, signal: Signal, since_s: float, now_s: float) -> None:
        for colour, pin in self._pins.items():
            pin.value = colour in signal.value.colour_at(now_s - since_s)

    def close(self) -> None:
        for pin in self._pins.values():
            pin.off()
            pin.close()


class Buzzer:
    def __init__(self, settings: BuzzerSettings) -> None:
        self._pin = output_pin(settings.pin)

    def show(self, signal: Signal, since_s: float, now_s: float) -> None:
        self._pin.value = signal.value.sounds_at(now_s - since_s)

    def close(self) -> None:
        self._pin.off()
        self._pin.close()
