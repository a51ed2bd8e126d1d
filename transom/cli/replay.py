"""`transom replay`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from transom.cli.options import DEFAULT_DATA, Config, Data
from transom.cli.reading import reads_frames
from transom.cli.terminal import Batch, err, print_json, progress
from transom_agent.sources.options import ReadOptions

commands = typer.Typer()


@commands.command()
@reads_frames
def replay(
    recordings: Annotated[list[Path], typer.Argument(metavar="RECORDING...", help="Or folders of frames.")],
    options: ReadOptions,
    fast: Annotated[
        bool, typer.Option("--fast", help="Flat out, dropping what the server cannot take.")
    ] = False,
    lossless: Annotated[
        bool, typer.Option("--lossless", help="Wait for every crop to be judged: the same output each run.")
    ] = False,
    data: Data = DEFAULT_DATA,
    config: Config = None,
) -> None:
    """Stream recordings to the server as a camera would, and print each outcome as a line of JSON."""
    from transom.host.pairing import camera_keys, servers_for
    from transom.host.settings import agent_settings
    from transom_agent.agent import Agent, at_recorded_pace
    from transom_agent.doctor.misreading import better_reading
    from transom_agent.finder.search import HeadFinder
    from transom_agent.sources.paths import read_frames
    from transom_protocol.messages import Mode

    settings = agent_settings(data, config, infrared=options.infrared)
    options = options.under(settings, live=False)
    mode, batch = Mode.LOSSLESS if lossless else Mode.REPLAY, Batch()
    with Agent(settings, servers_for(data, settings), camera_keys(data), mode=mode, patient=False) as agent:
        for path in progress(recordings, "Replaying"):
            with batch.attempt(), closing(read_frames(path, options)) as frames:
                verdict, has_face = None, False
                for verdict in agent.watch(frames if fast or lossless else at_recorded_pace(frames)):
                    answer = {"outcome": verdict.outcome, "person": verdict.person, "reason": verdict.reason}
                    print_json({"source": str(path), "time_s": round(verdict.time_s, 3), **answer})
                    has_face |= verdict.outcome != "no_face"
                if verdict is None:
                    err.print(f"{path}: no one came into the zone")
                if not has_face and (
                    advice := better_reading(path, options, HeadFinder().find, settings.mounting)
                ):
                    err.print(f"{path}: {advice}")
    batch.finish()
