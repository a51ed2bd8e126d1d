from pathlib import Path

import pytest
import typer

from transom.cli.reading import reads_frames, reads_sensors
from transom_agent.sources.options import KinectDepth, Layout, Preset, ReadOptions
from transom_protocol.errors import UsageError


def parse(line, decorator=reads_frames):
    app, seen = typer.Typer(), []

    @app.command()
    @decorator
    def command(path: Path, options: ReadOptions, loud: bool = False) -> None:
        seen.append((path, options, loud))

    app(line.split(), standalone_mode=False)
    return seen[0]


def test_a_command_gets_its_own_arguments_and_one_set_of_options():
    assert parse("a") == (Path("a"), ReadOptions(), False)
    assert parse(
        "a --loud --preset tum --intrinsics 500,501 --layout ply --infrared --colour-unregistered"
    ) == (
        Path("a"),
        ReadOptions(Preset.TUM, (500, 501), colour_registered=False, layout=Layout.PLY, infrared=True),
        True,
    )
    assert parse("a --kinect-depth raw", reads_sensors)[1].kinect_depth is KinectDepth.RAW


@pytest.mark.parametrize(
    "option",
    ["--intrinsics 500", "--intrinsics a,b", "--intrinsics 500,500,nan,1", "--depth-unit-mm 0", "--turn 45"],
)
def test_a_bad_value_is_a_usage_error(option):
    with pytest.raises(UsageError, match=option.split()[0]):
        parse(f"a {option}")
