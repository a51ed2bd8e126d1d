"""`transom record`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from transom.cli.options import DEFAULT_DATA, Colour, Config, Data, SourceName
from transom.cli.reading import reads_sensors
from transom.cli.running import until_stopped
from transom.cli.terminal import err
from transom_agent.frame import Frame
from transom_agent.sources.options import ReadOptions
from transom_protocol.progress import Pace

commands = typer.Typer()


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
    start_s, pace = None, Pace()
    for count, frame in enumerate(frames):
        start_s = frame.time_s if start_s is None else start_s
        if seconds is not None and frame.time_s - start_s > seconds:
            return
        if pace.is_due():
            err.print(f"recording: {count} frames so far")
        yield frame
