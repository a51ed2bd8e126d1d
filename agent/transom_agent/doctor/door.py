"""The door's devices. Nothing here releases the lock, or takes a device from an agent that is running."""

import errno
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from transom_agent.doctor.finding import Finding, Status
from transom_agent.door.bus_key import BusKey, Peer
from transom_agent.door.wiring import door_extra
from transom_agent.door_settings import BusSettings, HardwareSettings, InputSettings
from transom_protocol.clock import steady_s
from transom_protocol.door.state import Line
from transom_protocol.errors import UsageError

TURN_S = 0.02
IN_USE = "is in use, presumably by the agent; stop that to check it from here"
WHEN_ACTIVE = {
    Line.CONTACT: "the door is open",
    Line.EXIT_BUTTON: "it is pressed, which keeps the door unlocked",
    Line.FIRE: "there is a fire, which keeps the door unlocked",
    Line.TAMPER: "a case is open",
}


def check_door(door: HardwareSettings, folder: Path) -> Iterator[Finding]:
    """The folder holds the keys from pairing."""
    try:
        with door_extra():
            import transom_agent.door.pins
            import transom_agent.door.reader  # noqa: F401 - only to see that its libraries are there
    except UsageError as error:
        yield Finding("door", Status.FAIL, str(error))
        return
    if door.reader:
        yield from _check_bus("reader", door.reader, folder)
    if door.panel:
        yield from _check_bus("panel", door.panel, folder)
    yield from _check_outputs(door)
    for line, wired in door.inputs.items():
        if wired.pin is not None:
            yield _check_input(line, wired, wired.pin)


def _check_bus(peer: Peer, settings: BusSettings, folder: Path) -> Iterator[Finding]:
    port = _port_trouble(peer, settings)
    yield from [port] if port else []
    try:
        key = BusKey(peer, settings, folder)
    except UsageError as error:
        yield Finding(f"{peer} key", Status.FAIL, str(error))
        return
    if not key.value:
        advice = f"run `transom pair-osdp {peer}`, or set door.{peer}.key"
        yield Finding(f"{peer} key", Status.FAIL, "there is no key for its secure channel", advice)
    elif not port and peer == "panel":  # A panel may take minutes to try a lost reader again.
        yield Finding(peer, Status.OK, f"{settings.port} can be used, and there is a key")
    elif not port:
        yield _call_reader(settings, key)


def _port_trouble(peer: Peer, settings: BusSettings) -> Finding | None:
    import serial

    try:
        serial.Serial(settings.port, settings.baud, exclusive=True).close()
    except OSError as error:
        if error.errno == errno.EWOULDBLOCK:
            return Finding(peer, Status.OK, f"{settings.port} {IN_USE}")
        cause, advice = {
            errno.ENOENT: ("does not exist", f"plug its adapter in, or correct door.{peer}.port"),
            errno.EACCES: ("is closed to this user", "add the user to the port's group, usually dialout"),
        }.get(error.errno or 0, (f"cannot be used: {error}", f"check door.{peer}.port"))
        return Finding(peer, Status.FAIL, f"the port {settings.port} {cause}", advice)
    return None


def _call_reader(settings: BusSettings, key: BusKey) -> Finding:
    from transom_agent.door.reader import OsdpReader

    with closing(OsdpReader(settings, key)) as reader:
        while not reader.is_paired:
            if trouble := reader.service(steady_s()):
                return Finding("reader", Status.FAIL, trouble)
            time.sleep(TURN_S)
    return Finding("reader", Status.OK, f"it answers on {settings.port}, over the secure channel")


def _check_outputs(door: HardwareSettings) -> Iterator[Finding]:
    from transom_agent.door.pins import check_pin

    pins = {name: [one.pin] for name, one in (("relay", door.relay), ("buzzer", door.buzzer)) if one}
    for name, numbers in (
        pins | ({"lamp": [door.lamp.green_pin, door.lamp.red_pin]} if door.lamp else {})
    ).items():
        try:
            for number in numbers:
                check_pin(number)
        except UsageError as error:
            yield Finding(name, Status.FAIL, str(error))
        else:
            yield Finding(name, Status.OK, f"this board has GPIO {' and '.join(map(str, numbers))}")


def _check_input(line: Line, wired: InputSettings, pin: int) -> Finding:
    from transom_agent.door.pins import InputPin

    name = line.replace("_", " ")
    try:
        with closing(InputPin(pin)) as opened:
            time.sleep(wired.debounce_s)  # The pull-up has only now been turned on.
            is_active = opened.is_high() == wired.active_high
    except UsageError as error:
        is_busy = "busy" in str(error)  # lgpio's word for a pin that another process has claimed.
        return (
            Finding(name, Status.OK, f"GPIO {pin} {IN_USE}")
            if is_busy
            else Finding(name, Status.FAIL, str(error))
        )
    if is_active:
        advice = f"if that is not so, check its wires and door.{line}.active_high"
        return Finding(name, Status.WARN, f"GPIO {pin} says that {WHEN_ACTIVE[line]}", advice)
    return Finding(name, Status.OK, f"GPIO {pin} is at rest")
