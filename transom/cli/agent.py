"""`transom agent` and `transom record`."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from transom.cli.options import DEFAULT_DATA, Config, Data
from transom.cli.reading import reads_sensors
from transom.cli.running import logging_in_background, until_stopped
from transom.cli.terminal import PLAIN_PROGRESS_EVERY_S, err
from transom_agent.frame import Frame
from transom_agent.sources.options import ReadOptions

commands = typer.Typer()

MISSED_FILE = "missed-visits.json"

SourceName = Annotated[
    str, typer.Argument(metavar="SOURCE", help="orbbec, realsense, kinect, MODULE:NAME, or a path.")
]
Colour = Annotated[
    bool | None,
    typer.Option("--colour/--no-colour", help="Use colour too. By default files do, and sensors do not."),
]


@commands.command()
@reads_sensors
def agent(
    source: SourceName,
    options: ReadOptions,
    data: Data = DEFAULT_DATA,
    config: Config = None,
    colour: Colour = None,
) -> None:
    """Watch a camera, and send the heads in its zone to the server. Files count as replayed."""
    from transom.host.pairing import camera_keys, servers_for
    from transom.host.settings import agent_settings
    from transom_agent.agent import Agent, at_recorded_pace
    from transom_agent.door.wiring import open_hardware
    from transom_agent.sources.opening import is_sensor, open_source
    from transom_protocol.messages import Mode

    settings = agent_settings(data, config, colour=colour, infrared=options.infrared)
    live = is_sensor(source)
    if settings.door and not live:
        err.print("A recording never opens a door, so [door] in agent.toml is not used.")
    with (
        until_stopped(),
        logging_in_background(),
        # First, so that the relay is off whatever else fails to start.
        open_hardware(settings.door) if settings.door and live else nullcontext() as hardware,
        open_source(source, options.under(settings, live=live)) as opened,
        Agent(
            settings,
            servers_for(data, settings),
            camera_keys(data),
            mode=Mode.LIVE if live else Mode.REPLAY,
            patient=True,
            hardware=hardware,
            missed_file=data / MISSED_FILE if live else None,
        ) as running,
    ):
        deque(running.watch(opened if live else at_recorded_pace(opened.frames())), maxlen=0)


@commands.command()
def relay_off(data: Data = DEFAULT_DATA, config: Config = None) -> None:
    """Turn the door's relay off, after an agent that had no chance to."""
    from transom.host.settings import agent_settings
    from transom_agent.door.wiring import open_hardware
    from transom_agent.door_settings import HardwareSettings

    if (door := agent_settings(data, config).door) and door.relay:
        with open_hardware(HardwareSettings(relay=door.relay)):
            err.print(f"the relay on GPIO {door.relay.pin} is off")


@commands.command()
@reads_sensors
def record(
    source: SourceName,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The recording to make, such as door.mcap.")],
    options: ReadOptions,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
    colour: Colour = None,
    data: Data = DEFAULT_DATA,
    config: Config = None,
) -> None:
    """Save whole frames, upright and with everyone in view, as a recording. Ctrl-C ends it."""
    from transom.host.settings import agent_settings
    from transom_agent.settings import AgentSettings
    from transom_agent.sources.files.recording import write_recording
    from transom_agent.sources.opening import is_sensor, open_source

    mounting = agent_settings(data, config).mounting
    options = options.under(AgentSettings(colour=colour), live=is_sensor(source))
    with until_stopped(), open_source(source, options) as opened:
        count = write_recording(out, map(mounting.for_recording, _reported(opened.frames(), seconds)))
        err.print(f"{out}: recorded {count} frames")


def _reported(frames: Iterable[Frame], seconds: float | None) -> Iterator[Frame]:
    """The frames of the first `seconds`, with a line of progress now and then."""
    start_s, reported_s = None, time.monotonic()
    for count, frame in enumerate(frames):
        start_s = frame.time_s if start_s is None else start_s
        if seconds is not None and frame.time_s - start_s > seconds:
            return
        if time.monotonic() - reported_s > PLAIN_PROGRESS_EVERY_S:
            err.print(f"recording: {count} frames so far")
            reported_s = time.monotonic()
        yield frame
