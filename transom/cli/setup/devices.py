"""Which camera, relay and reader this host has, as the values of `agent.toml`."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from transom.cli.setup.dialogue import Dialogue, Wishes
from transom.cli.terminal import err, progress
from transom_agent.doctor.sensor import explain_absence, plugged_in
from transom_agent.door.wiring import door_extra
from transom_agent.sources.sensors.sensor import load_sensor
from transom_agent.sources.sensors.usb import usb_devices
from transom_protocol.errors import InputError, UsageError

TURNS = ("0", "90", "180", "270")


def find_camera(root: Path, wishes: Wishes) -> str:
    devices = usb_devices(root)
    if not (source := wishes.source or plugged_in(devices)):
        raise InputError(
            f"{explain_absence(devices).detail}; check its cable and power, name it with --source, "
            "or try `transom setup --simulated`"
        )
    load_sensor(source)  # It says how to install a missing driver.
    err.print(f"Camera: {source}")
    return source


def with_devices(
    before: Mapping[str, Any], source: str, root: Path, wishes: Wishes, dialogue: Dialogue
) -> dict[str, Any]:
    """The settings, with what is wished or found. Nothing is asked that they already say."""
    values, door, turn = dict(before), dict(before.get("door", {})), wishes.turn
    if turn is None and not before and source.startswith("kinect"):  # It is best mounted on its side.
        turn = int(dialogue.ask("How far clockwise must its picture be turned?", TURNS, "0")) or None
    if turn is not None:
        values["mounting"] = values.get("mounting", {}) | {"turn_deg": turn}
    if relay := _relay(door, wishes, dialogue):
        door["relay"] = relay
    if wishes.reader and not door:
        raise UsageError("a reader needs a lock: give --relay-pin, or add [door.panel] to agent.toml")
    if door and (reader := _reader(door, root, wishes, dialogue)):
        door["reader"] = reader
    return values | ({"door": door} if door else {})


def as_toml(values: Mapping[str, Any]) -> str:
    def lines(table: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[str]:
        tables = {key: value for key, value in table.items() if isinstance(value, Mapping)}
        if path and (len(tables) < len(table) or not table):
            yield f"\n[{'.'.join(path)}]\n"
        for key in (key for key in table if key not in tables):
            yield f"{key} = {json.dumps(table[key], ensure_ascii=False)}\n"
        for key, inner in tables.items():
            yield from lines(inner, (*path, key))

    return "".join(lines(values, ())).lstrip()


def _relay(door: Mapping[str, Any], wishes: Wishes, dialogue: Dialogue) -> dict[str, Any]:
    known, pin, active_high = dict(door.get("relay", {})), wishes.relay_pin, wishes.active_high
    if pin is None and not door:
        pins = ["", *map(str, range(54))]
        pin = int(answer) if (answer := dialogue.ask("GPIO pin of the lock's relay, if any", pins)) else None
    if pin is None and not known:
        return {}
    relay = known | ({} if pin is None else {"pin": pin})
    if active_high is None and relay != known:  # A guess could hold the door open.
        level = dialogue.ask("Which level turns the relay on, high or low?", ("high", "low"))
        if not level:
            raise UsageError("say which level turns the relay on: --active-high or --active-low")
        active_high = level == "high"
    return relay | ({} if active_high is None else {"active_high": active_high})


def _reader(door: Mapping[str, Any], root: Path, wishes: Wishes, dialogue: Dialogue) -> dict[str, Any]:
    """Other devices may be upset by OSDP's bytes, so no port is tried unasked."""
    known = dict(door.get("reader", {}))
    if known and wishes.reader in (None, "find", known["port"]):
        return known
    with door_extra():
        from transom_agent.door.scan import find_reader

    taken = Path(door.get("panel", {}).get("port", "")).resolve()
    on_usb = [str(port) for port in sorted(root.glob("dev/serial/by-id/*")) if port.resolve() != taken]
    for port in on_usb if wishes.reader in (None, "find") else [str(wishes.reader)]:
        if wishes.reader or dialogue.agrees(f"Look for a badge reader on {port}?"):
            try:
                found = find_reader(port, progress)
            except InputError as error:
                err.print(str(error))
                continue
            if found:
                err.print(f"Reader: {port}, at {found.baud} baud and address {found.address}")
                return found.model_dump(exclude_defaults=True)
            err.print(f"No OSDP reader answers on {port}.")
    if wishes.reader:
        raise InputError("no reader was found; check its power, and try its two data wires the other way")
    return {}
