"""The options of every command that reads frames, gathered into one `ReadOptions`.

@commands.command()
@reads_frames
def detect(paths: list[Path], options: ReadOptions, as_json: Json = False) -> None: ...
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from transom_agent.sources.options import INTRINSICS_FORM, Axes, KinectDepth, Layout, Preset, ReadOptions
from transom_protocol.errors import UsageError

Command = Callable[..., None]


def reads_frames(command: Command) -> Command:
    """Show the reading options in place of the command's `ReadOptions` parameter."""
    return _with_options(command, without={"kinect_depth"})


def reads_sensors(command: Command) -> Command:
    """The same, for a command that also takes a sensor."""
    return _with_options(command, without=set())


def _option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Reading frames")


def _read_options(
    preset: Annotated[
        Preset | None, _option("The sensor that made the files, for want of a camera.json.")
    ] = None,
    intrinsics: Annotated[
        str | None, _option("Focal lengths and principal point in pixels.", metavar="FX,FY[,CX,CY]")
    ] = None,
    depth_unit_mm: Annotated[
        float | None, _option("Millimetres in one unit of depth: 1000 for metres, 0.2 for TUM.")
    ] = None,
    colour_registered: Annotated[
        bool | None,
        _option("Whether colour lines up with depth.", "--colour-registered/--colour-unregistered"),
    ] = None,
    layout: Annotated[
        Layout | None, _option("The format of a file, or of those to read in a folder.")
    ] = None,
    axes: Annotated[Axes | None, _option("How the axes of point clouds lie.")] = None,
    turn: Annotated[
        int | None, _option("Turn each frame clockwise, for people to stand upright.", metavar="90|180|270")
    ] = None,
    topic: Annotated[str | None, _option("The depth topic, in a ROS bag that has several.")] = None,
    infrared: Annotated[
        bool | None, _option("Use the depth camera's infrared picture too.", "--infrared/--no-infrared")
    ] = None,
    kinect_depth: Annotated[
        KinectDepth | None, _option("The depth stream to ask a Kinect for; mm by default.")
    ] = None,
) -> ReadOptions:
    return ReadOptions(
        preset=preset,
        intrinsics=None if intrinsics is None else _parse_intrinsics(intrinsics),
        depth_unit_mm=depth_unit_mm,
        colour_registered=colour_registered,
        layout=layout,
        axes=axes,
        infrared=infrared,
        kinect_depth=kinect_depth,
        turn_deg=turn,
        topic=topic,
    )


def _parse_intrinsics(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.replace(",", " ").split()))
    except ValueError:
        raise UsageError(f"{INTRINSICS_FORM}; not {text!r}") from None


def _with_options(command: Command, without: set[str]) -> Command:
    own = inspect.signature(command, eval_str=True).parameters.values()
    (target,) = (parameter for parameter in own if parameter.annotation is ReadOptions)
    shared = [p for p in inspect.signature(_read_options).parameters.values() if p.name not in without]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared) if p is not target]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        options = _read_options(**{parameter.name: arguments.pop(parameter.name) for parameter in shared})
        command(**arguments, **{target.name: options})

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
