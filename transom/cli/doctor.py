"""`transom doctor`."""

from dataclasses import asdict
from typing import Annotated

import typer

from transom.cli.options import DEFAULT_DATA, Config, Data, Json
from transom.cli.reading import reads_sensors
from transom.cli.terminal import out, print_json
from transom_agent.doctor.finding import Finding, Status
from transom_agent.sources.options import ReadOptions

commands = typer.Typer()

COLOURS = {Status.OK: "green", Status.WARN: "yellow", Status.FAIL: "bold red"}
CHECK_COLUMNS = 13


@commands.command()
@reads_sensors
def doctor(
    options: ReadOptions,
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="A sensor or a path. By default, the sensor on USB."),
    ] = None,
    seconds: Annotated[
        int | None,
        typer.Option(min=0, help="The test walk's length, if not 15 s or the whole path. 0 leaves it out."),
    ] = None,
    data: Data = DEFAULT_DATA,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Check this host's sensor, keys and server, take a test walk, and say what to do about each."""
    from transom.doctor.examination import examine
    from transom_agent.sources.sensors.usb import usb_devices

    failed = False
    for finding in examine(data, config, source, options, usb_devices(), seconds):
        failed |= finding.status is Status.FAIL
        if as_json:
            print_json(asdict(finding))
        else:
            print_finding(finding)
    raise typer.Exit(int(failed))


def print_finding(finding: Finding) -> None:
    out.print(f"{finding.status:6}", style=COLOURS[finding.status], end="")
    out.print(f"{finding.check:{CHECK_COLUMNS}}{finding.detail}")
    if finding.advice:
        out.print(f"{'':6}{'':{CHECK_COLUMNS}}to do: {finding.advice}")
