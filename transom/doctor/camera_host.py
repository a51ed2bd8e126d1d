"""What an agent needs: a key, a server that knows it, and a sensor that sees faces."""

import logging
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain
from math import inf
from pathlib import Path

from transom.doctor.folder import check_key
from transom.host.pairing import CAMERA_KEY_FILE, PAIRED_FILE, camera_keys, running_server, servers_for
from transom_agent.doctor.finding import Finding, Status
from transom_agent.doctor.link import check_link
from transom_agent.doctor.sensor import SensorError, check_access, frames_until_failure
from transom_agent.doctor.walk import Walk
from transom_agent.frame import Frame
from transom_agent.settings import AgentSettings
from transom_agent.sources.opening import is_sensor, open_source
from transom_agent.sources.options import ReadOptions
from transom_agent.sources.sensors.usb import UsbDevice
from transom_protocol.errors import TransomError, UsageError
from transom_protocol.keys import Contact
from transom_protocol.progress import Pace

log = logging.getLogger(__name__)

LIVE_WALK_S = 15.0
PAIR = "run the `transom pair` command that `transom serve` prints"


def is_paired(data: Path, settings: AgentSettings) -> bool:
    return bool(settings.servers) or os.path.lexists(data / PAIRED_FILE)


def check_pairing(data: Path, settings: AgentSettings) -> Iterator[Finding]:
    if not os.path.lexists(data / CAMERA_KEY_FILE):
        yield Finding("keys", Status.FAIL, "this camera has no key", PAIR)
        return
    yield check_key(data / CAMERA_KEY_FILE, camera_keys)
    try:
        keys = camera_keys(data)
    except UsageError:
        return  # Reported just now.
    try:
        servers = servers_for(data, settings) if is_paired(data, settings) else _local_servers(data)
    except UsageError as error:
        yield Finding("server", Status.FAIL, str(error), PAIR)
        return
    if not servers:
        yield Finding("server", Status.FAIL, "this camera is paired with no server", PAIR)
    for server in servers:
        yield check_link(server, keys)


def check_source(
    source: str,
    options: ReadOptions,
    settings: AgentSettings,
    devices: Sequence[UsbDevice],
    seconds: float | None,
) -> Iterator[Finding]:
    """Without `seconds`, the walk takes in the whole of a file."""
    live = is_sensor(source)
    yield from check_access(devices, source.partition(":")[0])
    try:
        with closing(_frames(source, options.depth_only())) as frames:
            first = next(frames)
            rows, columns = first.depth_mm.shape
            yield Finding("sensor", Status.OK, f"{source} gives depth frames of {columns} × {rows}")
            seconds = seconds if seconds is not None else LIVE_WALK_S if live else inf
            if live and seconds:
                log.info("test walk, %g s: come up to the door as a visitor would, and look ahead", seconds)
            if seconds:
                yield from _walk(chain([first], frames), settings, first.time_s + seconds)
    except TransomError as error:
        yield Finding(
            "sensor", Status.FAIL, str(error), error.advice if isinstance(error, SensorError) else None
        )


def _local_servers(data: Path) -> list[Contact]:
    return [Contact.parse(running.contact)] if (running := running_server(data)) else []


def _frames(source: str, options: ReadOptions) -> Generator[Frame, None, None]:
    if is_sensor(source):
        yield from frames_until_failure(source, options)
    else:
        with open_source(source, options) as opened:
            yield from opened.frames()


def _walk(frames: Iterator[Frame], settings: AgentSettings, until_s: float) -> Iterator[Finding]:
    walk, pace = Walk(settings), Pace()
    for count, frame in enumerate(frames, 1):
        walk.see(frame)
        if frame.time_s >= until_s:
            break
        if pace.is_due():
            log.info("test walk: %d frames so far", count)
    return walk.findings()
