"""`transom agent`, and the commands for its door: `relay-off` and `pair-osdp`."""

from collections import deque
from contextlib import nullcontext
from enum import StrEnum
from typing import Annotated

import typer

from transom.cli.options import DEFAULT_DATA, Colour, Config, Data, SourceName
from transom.cli.reading import reads_sensors
from transom.cli.running import logging_in_background, until_stopped
from transom.cli.terminal import err
from transom_agent.sources.options import ReadOptions
from transom_protocol.errors import UsageError

commands = typer.Typer()


class Peer(StrEnum):
    READER = "reader"
    PANEL = "panel"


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
        open_hardware(settings.door, data) if settings.door and live else nullcontext() as hardware,
        open_source(source, options.under(settings, live=live)) as opened,
        Agent(
            settings,
            servers_for(data, settings),
            camera_keys(data),
            mode=Mode.LIVE if live else Mode.REPLAY,
            patient=True,
            hardware=hardware,
            folder=data if live else None,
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
        with open_hardware(HardwareSettings(relay=door.relay), data):
            err.print(f"the relay on GPIO {door.relay.pin} is off")


@commands.command()
def pair_osdp(
    peer: Peer,
    seconds: Annotated[int, typer.Option(min=1, max=600, help="How long to wait for it.")] = 60,
    data: Data = DEFAULT_DATA,
    config: Config = None,
) -> None:
    """Agree a key with the door's reader or panel, which must be in install mode. Stop the agent first."""
    from transom.host.settings import agent_settings
    from transom_agent.door.wiring import door_extra

    if not (settings := getattr(agent_settings(data, config).door, peer.value, None)):
        raise UsageError(f"agent.toml has no [door.{peer}]")
    with door_extra():
        from transom_agent.door.pairing import pair

    err.print(f"waiting {seconds} s for the {peer} on {settings.port}")
    pair(peer.value, settings, data, seconds)
    err.print(f"paired with the {peer}")
