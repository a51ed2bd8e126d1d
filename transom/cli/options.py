"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DATA = Path(typer.get_app_dir("transom"))

Data = Annotated[
    Path,
    typer.Option("--data", envvar="TRANSOM_DATA", help="The folder that holds the gallery and the keys."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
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
HeadModelPath = Annotated[
    Path,
    typer.Option(
        "--head-model", envvar="TRANSOM_HEAD_MODEL", help="An ICT-FaceKit checkout, or the packed .npz file."
    ),
]
