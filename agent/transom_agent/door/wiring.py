"""From `[door]` in `agent.toml` to the devices themselves."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from transom_agent.door.hardware import Hardware, Indicator, Lock
from transom_agent.door_settings import HardwareSettings
from transom_protocol.errors import UsageError


@contextmanager
def open_hardware(door: HardwareSettings) -> Iterator[Hardware]:
    try:
        from transom_agent.door.panel import OsdpPanel
        from transom_agent.door.pins import Buzzer, Lamp
        from transom_agent.door.reader import OsdpReader
        from transom_agent.door.relay import Relay
    except ModuleNotFoundError as error:
        raise UsageError(f"[door] needs {error.name}: install Transom with its extra `door`") from error

    with ExitStack() as stack:
        lock: Lock
        reader = stack.enter_context(closing(OsdpReader(door.reader))) if door.reader else None
        if door.relay:
            lock = stack.enter_context(closing(Relay(door.relay)))
        elif door.panel:
            on_answer = reader.show_for_panel if reader else lambda *_: None
            lock = stack.enter_context(closing(OsdpPanel(door.panel, on_answer)))
        indicators: list[Indicator] = [reader] if reader else []
        if door.lamp:
            indicators.append(stack.enter_context(closing(Lamp(door.lamp))))
        if door.buzzer:
            indicators.append(stack.enter_context(closing(Buzzer(door.buzzer))))
        passes = bool(door.panel and door.panel.pass_badges_when_away)
        yield Hardware(lock, reader, indicators, is_panel=bool(door.panel), passes_badges_when_away=passes)
