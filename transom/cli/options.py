"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from transom_protocol.errors import UsageError

if TYPE_CHECKING:
    from transom.site import Site

DEFAULT_DATA = Path(typer.get_app_dir("transom"))
NAME_HELP = "As `transom people` lists it; case does not matter."

MOMENTS = ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M%z", "%Y-%m-%dT%H:%M:%S%z"]
CONSENT_HELP = "How consent was given, such as the reference of a signed form."

Data = Annotated[
    Path,
    typer.Option("--data", envvar="TRANSOM_DATA", help="The folder that holds the gallery and the keys."),
]
Config = Annotated[
    Path | None, typer.Option("--config", help="The TOML file of settings, if not the data folder's.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Door = Annotated[str, typer.Argument(help="As `transom doors` lists it.")]
Names = Annotated[list[str] | None, typer.Argument(show_default=False)]
MethodName = Annotated[
    str | None,
    typer.Option(
        "--method",
        help="fused, shape, single, experts, single:index, experts:index, or a pair such as hog+lda.",
        show_default="fused",
    ),
]
StrangerRate = Annotated[
    float | None, typer.Option(help="The share of strangers' visits that may be given a name.")
]
Expires = Annotated[
    str | None,
    typer.Option(
        metavar="WHEN", help="When consent ends: YYYY-MM-DD, or a term such as 90d.", show_default="1y"
    ),
]
DAY_HELP = "In the site's time zone. An empty one removes it."
FirstDay = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help=DAY_HELP)]
LastDay = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help=f"It still counts. {DAY_HELP}")]
SourceName = Annotated[
    str, typer.Argument(metavar="SOURCE", help="orbbec, realsense, kinect, MODULE:NAME, or a path.")
]
Colour = Annotated[
    bool | None,
    typer.Option("--colour/--no-colour", help="Use colour too. By default files do, and sensors do not."),
]
HeadModelPath = Annotated[
    Path,
    typer.Option(
        "--head-model", envvar="TRANSOM_HEAD_MODEL", help="An ICT-FaceKit checkout, or the packed .npz file."
    ),
]


def open_site(data: Path, *, create: bool = False) -> "Site":
    from transom import site  # Slow to import, and `--help` has no use for it.
    from transom.cli.terminal import progress

    return site.open(data, create=create, progress=progress)


def has_sub_command(context: typer.Context) -> bool:
    """Options before a sub-command would be passed over, so they are refused."""
    sources = (context.get_parameter_source(name) for name in context.params)
    if context.invoked_subcommand and any(source and source.name == "COMMANDLINE" for source in sources):
        raise UsageError(f"put the options after `{context.info_name} {context.invoked_subcommand}`")
    return context.invoked_subcommand is not None
