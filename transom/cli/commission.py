"""`transom commission`."""

import socket
import sys
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version
from itertools import takewhile
from typing import Annotated

import typer

from transom.cli.doctor import print_finding
from transom.cli.options import DEFAULT_DATA, Config, Data, Json, SourceName
from transom.cli.reading import reads_sensors
from transom.cli.terminal import err, out, print_json
from transom_agent.doctor.finding import Finding, Status
from transom_agent.sources.options import ReadOptions
from transom_protocol.errors import InputError, UsageError

commands = typer.Typer()


class Terminal:
    """The installer's side goes to stderr, so that stdout is the report alone."""

    def tell(self, what: str) -> None:
        err.print(what)

    def confirm(self, question: str) -> bool:
        while True:
            err.print(f"{question} [y/n]")
            if not (answer := sys.stdin.readline()):
                raise InputError("the test needs someone to answer its questions")
            if (answer := answer.strip().lower()) in ("y", "yes", "n", "no"):
                return answer.startswith("y")


@commands.command()
@reads_sensors
def commission(
    source: SourceName,
    options: ReadOptions,
    seconds: Annotated[int, typer.Option(min=1, help="How long to wait for each step.")] = 90,
    data: Data = DEFAULT_DATA,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Try each input, output and failure of a newly fitted door, and print a report. Stop the agent first."""
    from transom.host.pairing import camera_keys, servers_for
    from transom.host.settings import agent_settings
    from transom_agent.agent import Agent
    from transom_agent.doctor.commissioning import Commissioning, Witness, check_way_out
    from transom_agent.door.wiring import open_hardware
    from transom_agent.sources.opening import is_sensor, open_source
    from transom_protocol.messages import Mode

    settings, findings, is_over = agent_settings(data, config), list[Finding](), threading.Event()
    if not settings.door:
        raise UsageError("agent.toml has no [door], so there is no lock to test")
    if not is_sensor(source):
        raise UsageError("a recording never opens a door: name the door's sensor")
    servers, keys = servers_for(data, settings), camera_keys(data)
    with (
        open_hardware(settings.door, data) as hardware,
        open_source(source, options.under(settings, live=True)) as sensor,
    ):
        witness = Witness(hardware)
        agent = Agent(
            settings, servers, keys, mode=Mode.LIVE, patient=True, hardware=witness.hardware, folder=data
        )
        assert agent.door
        with agent, ThreadPoolExecutor(1) as camera:
            watching = camera.submit(deque, agent.watch(takewhile(lambda _: not is_over.is_set(), sensor)), 0)
            try:
                for finding in Commissioning(settings.door, agent.door, witness, Terminal(), seconds).run():
                    findings.append(finding)
                    err.print(f"{finding.status}: {finding.check}\n")
            finally:
                is_over.set()
        watching.result()
    findings += check_way_out(Terminal())

    today = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"
    about = f"{socket.gethostname()} on {today}, Transom {version('transom')}, key {keys.public.hex()[:16]}"
    if not as_json:
        out.print("Commissioning report\n")
    for finding in (Finding("door", Status.OK, about), *findings):
        if as_json:
            print_json(asdict(finding))
        else:
            print_finding(finding)
    raise typer.Exit(any(finding.status is Status.FAIL for finding in findings))
