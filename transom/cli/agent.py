"""`transom agent` and `transom relay-off`."""

from collections import deque
from contextlib import nullcontext

import typer

from transom.cli.options import DEFAULT_DATA, Colour, Config, Data, SourceName
from transom.cli.reading import reads_sensors
from transom.cli.running import logging_in_background, until_stopped
from transom.cli.terminal import err
from transom_agent.sources.options import ReadOptions

commands = typer.Typer()

MISSED_FILE = "missed-visits.json"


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
