"""From `[door]` in `agent.toml` to the devices themselves."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from transom_agent.door.bus_key import BusKey
from transom_agent.door.hardware import Hardware, Indicator
from transom_agent.door.inputs import Switch, Switches
from transom_agent.door_settings import HardwareSettings
from transom_protocol.errors import UsageError


@contextmanager
def door_extra() -> Iterator[None]:
    """Around the imports that need it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(f"[door] needs {error.name}: install Transom with its extra `door`") from error


@contextmanager
def open_hardware(door: HardwareSettings, folder: Path) -> Iterator[Hardware]:
    """The folder holds the keys from pairing."""
    with door_extra():
        from transom_agent.door.panel import OsdpPanel
        from transom_agent.door.pins import Buzzer, InputPin, Lamp
        from transom_agent.door.reader import OsdpReader
        from transom_agent.door.relay import Relay

    with ExitStack() as stack:
        lock = reader = panel = None
        indicators: list[Indicator] = []
        if door.relay:  # First, so that it is off whatever else fails.
            lock = stack.enter_context(closing(Relay(door.relay)))
        if door.reader:
            key = BusKey("reader", door.reader, folder)
            has_inputs = any(one.reader_input is not None for one in door.inputs.values())
            indicators.append(
                reader := stack.enter_context(closing(OsdpReader(door.reader, key, has_inputs=has_inputs)))
            )
        if door.panel:
            key = BusKey("panel", door.panel, folder)
            on_answer = reader.show_for_panel if reader else lambda *_: None
            panel = stack.enter_context(closing(OsdpPanel(door.panel, key, on_answer)))
        if door.lamp:
            indicators.append(stack.enter_context(closing(Lamp(door.lamp))))
        if door.buzzer:
            indicators.append(stack.enter_context(closing(Buzzer(door.buzzer))))
        switches = Switches({}, reader.is_tampered) if reader else Switches({})
        for line, wired in door.inputs.items():
            if wired.pin is not None:
                switches.by_line[line] = Switch(
                    wired, stack.enter_context(closing(InputPin(wired.pin))).is_high
                )
            elif reader and wired.reader_input is not None:
                switches.by_line[line] = Switch(wired, partial(reader.input_level, wired.reader_input))
        passes_badges = bool(door.panel and door.panel.pass_badges_when_away)
        yield Hardware(lock, panel, reader, switches, indicators, passes_badges)
