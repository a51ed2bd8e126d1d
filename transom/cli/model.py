"""`transom model`: the learned model for colour and infrared."""

from pathlib import Path
from typing import Annotated

import typer

from transom.cli.options import DEFAULT_DATA, Config, Data
from transom.cli.reading import reads_frames
from transom.cli.terminal import err, out, progress
from transom_agent.sources.options import ReadOptions
from transom_protocol.errors import InputError, UsageError

commands = typer.Typer()
model = typer.Typer(help="The learned model for colour and infrared.", no_args_is_help=True)
commands.add_typer(model, name="model")

PROGRESS_STEPS = 5


@model.command()
def get(
    url: Annotated[
        str | None, typer.Option(help="A copy of the author's .bz2 file.", show_default="at dlib.net")
    ] = None,
    data: Data = DEFAULT_DATA,
    config: Config = None,
) -> None:
    """Download dlib's network (21 MB) from its author, check it, and save it for this data folder."""
    from transom.host.settings import server_settings
    from transom_server.recognition.pictures import weights

    folder = weights.model_folder(data, server_settings(data, config).colour_model) or data / weights.FOLDER
    reported = 0

    def report(share: float) -> None:
        nonlocal reported
        if (step := int(share * PROGRESS_STEPS)) > reported:
            err.print(f"Downloading: {step / PROGRESS_STEPS:.0%}")
            reported = step

    try:
        weights.read_weights(folder)
    except UsageError:
        err.print(f"Downloading {url or weights.URL}")
        data.mkdir(0o700, parents=True, exist_ok=True)
        weights.download(url or weights.URL, folder, report)
        out.print(f"Saved the model in {folder}. A running server uses it from its next start.")
    else:
        out.print(f"The model is in {folder} already.")


@model.command()
@reads_frames
def calibrate(
    options: ReadOptions,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A sub-folder of frames for each person.")],
    data: Data = DEFAULT_DATA,
    config: Config = None,
) -> None:
    """Measure how alike the model finds strangers, so that it also speaks in a small gallery."""
    from transom.cli.data_sets import FolderReader
    from transom.host.settings import server_settings
    from transom_lab.evaluation.labels import Sorting
    from transom_lab.evaluation.samples import by_person, describe, looks_of
    from transom_server.recognition.evidence.methods import Method, picture_models
    from transom_server.recognition.experts.colour_model import LEAST_MEASURED
    from transom_server.recognition.pictures.weights import FOLDER, model_folder

    models = picture_models(model_folder(data, server_settings(data, config).colour_model) or data / FOLDER)
    reader, method = FolderReader(options), Method("the model", models)
    samples = reader.read(folder, Sorting(), progress).samples
    if reader.failures:
        raise reader.failures[0]
    describe(samples, method, progress)
    looks = looks_of(by_person(samples), method)
    seen = {
        each: [look.templates[each.name] for look in looks if each.name in look.templates] for each in models
    }
    if (most := max(map(len, seen.values()))) < LEAST_MEASURED:
        raise InputError(f"{folder}: has usable pictures of {most} people, and {LEAST_MEASURED} are needed")
    for each, templates in seen.items():
        if len(templates) >= LEAST_MEASURED:
            each.measure(templates)
            out.print(f"Measured {each.name} on {len(templates)} people, and saved {each.spread_file}.")
    out.print("A running server uses this from its next start.")
