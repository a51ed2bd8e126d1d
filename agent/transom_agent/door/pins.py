"""GPIO pins, and a lamp and a buzzer made of them."""

import os
import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from tempfile import TemporaryDirectory

from gpiozero import Device, GPIOZeroError, InputDevice, OutputDevice

from transom_agent.door.signals import Colour, Signal
from transom_agent.door_settings import BuzzerSettings, LampSettings
from transom_protocol.errors import UsageError


class _LgpioOutput:
    """gpiozero would claim the pin low before it sets the level, which pulses an active-low relay."""

    def __init__(self, chip: int, pin: int, active_high: bool) -> None:
        import lgpio  # type: ignore[import-not-found]

        self._lgpio, self._pin, self._active_high = lgpio, pin, active_high
        self._chip = lgpio.gpiochip_open(chip)
        lgpio.gpio_claim_output(self._chip, pin, int(not active_high))

    def on(self) -> None:
        self._lgpio.gpio_write(self._chip, self._pin, int(self._active_high))

    def off(self) -> None:
        self._lgpio.gpio_write(self._chip, self._pin, int(not self._active_high))

    def close(self) -> None:
        self._lgpio.gpiochip_close(self._chip)


def output_pin(pin: int, *, active_high: bool = True) -> OutputDevice | _LgpioOutput:
    """Off from the moment that it is an output."""
    with _claiming(pin):
        if type(Device.pin_factory).__name__ == "LGPIOFactory":
            return _LgpioOutput(Device.pin_factory.chip, pin, active_high)
        return OutputDevice(pin, active_high=active_high, initial_value=False)


class InputPin:
    """Pulled up, so a switch to ground makes it low while the switch is closed."""

    def __init__(self, pin: int) -> None:
        with _claiming(pin):
            self._device = InputDevice(pin, pull_up=True)

    def is_high(self) -> bool:
        return not self._device.is_active

    def close(self) -> None:
        self._device.close()


def check_pin(pin: int) -> None:
    """That there is a driver, and that the board has it. It is not claimed."""
    with _claiming(pin):
        Device.pin_factory.board_info.to_gpio(pin)


@contextmanager
def _claiming(pin: int) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # gpiozero warns of each driver that it tries.
            _load_driver()
            yield
    except GPIOZeroError as error:
        raise UsageError(f"GPIO {pin} cannot be used: {error} On a Raspberry Pi, install lgpio.") from error
    except Exception as error:  # Each driver has errors of its own.
        raise UsageError(f"GPIO {pin} cannot be used: {error}") from error


def _load_driver() -> None:
    """lgpio makes a pipe in the working folder as it loads, and fails if it may not write there."""
    if not os.access(".", os.X_OK):  # As under sudo in someone's home, to which it could not return.
        os.chdir("/")
    with TemporaryDirectory() as scratch, chdir(scratch):
        Device.ensure_pin_factory()


def switch(pin: OutputDevice | _LgpioOutput, is_on: bool) -> None:
    (pin.on if is_on else pin.off)()


class Lamp:
    """Red and green, which make amber together."""

    def __init__(self, settings: LampSettings) -> None:
        self._pins = {Colour.RED: output_pin(settings.red_pin), Colour.GREEN: output_pin(settings.green_pin)}

    def show(self, signal: Signal, since_s: float, now_s: float) -> None:
        for colour, pin in self._pins.items():
            switch(pin, colour in signal.value.colour_at(now_s - since_s))

    def close(self) -> None:
        for pin in self._pins.values():
            pin.off()
            pin.close()


class Buzzer:
    def __init__(self, settings: BuzzerSettings) -> None:
        self._pin = output_pin(settings.pin)

    def show(self, signal: Signal, since_s: float, now_s: float) -> None:
        switch(self._pin, signal.value.sounds_at(now_s - since_s))

    def close(self) -> None:
        self._pin.off()
        self._pin.close()
