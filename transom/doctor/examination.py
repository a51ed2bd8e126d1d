"""Which checks this host needs."""

import os
import platform
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from transom.doctor.camera_host import check_pairing, check_source, is_paired
from transom.doctor.folder import check_folder
from transom.host import is_agent_only
from transom.host.pairing import CAMERA_KEY_FILE, SERVER_KEY_FILE
from transom.host.settings import agent_settings
from transom_agent.doctor.door import check_door
from transom_agent.doctor.finding import Finding, Status
from transom_agent.doctor.sensor import explain_absence, plugged_in
from transom_agent.settings import AgentSettings
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.sensors.usb import UsbDevice
from transom_protocol.errors import UsageError

SERVER_FILES = (SERVER_KEY_FILE, "server.toml", "gallery.sqlite3")


def examine(
    data: Path,
    config: Path | None,
    source: str | None,
    options: ReadOptions,
    devices: Sequence[UsbDevice],
    seconds: float | None,
) -> Iterator[Finding]:
    """One failure stops no other check. A server's host need not have a camera."""
    kind = "agent-only" if is_agent_only() else "full"
    python = f"Python {platform.python_version()} on {platform.machine()}"
    yield Finding("install", Status.OK, f"Transom {version('transom')}, {kind}, {python}")
    yield from check_folder(data)

    serves = not is_agent_only() and any(os.path.lexists(data / name) for name in SERVER_FILES)
    if serves:
        from transom.doctor.server_host import check_server

        yield from check_server(data)

    try:
        settings = agent_settings(data, config)
    except UsageError as error:
        settings = AgentSettings()
        yield Finding("settings", Status.FAIL, str(error), "correct it; the checks below use the defaults")
    # An agent on the server's own folder pairs itself when it first runs.
    if not serves or is_paired(data, settings) or os.path.lexists(data / CAMERA_KEY_FILE):
        yield from check_pairing(data, settings)
    if settings.door:
        yield from check_door(settings.door, data)

    if source := source or plugged_in(devices):
        yield from check_source(source, options, settings, devices, seconds)
    elif not serves or is_paired(data, settings):
        yield explain_absence(devices)
