"""`transom detect` and `transom identify`: answers about files, with no server."""

from functools import partial
from typing import Annotated

import numpy as np
import typer

import transom
from transom.cli.options import DEFAULT_DATA, Data, Json, MethodName, StrangerRate
from transom.cli.reading import reads_frames
from transom.cli.terminal import Batch, out, print_json, progress
from transom_agent.sources.options import ReadOptions
from transom_protocol.errors import UsageError

commands = typer.Typer()

Paths = Annotated[
    list[str], typer.Argument(metavar="PATH...", help="Frames, folders of frames, or recordings.")
]


@commands.command()
@reads_frames
def detect(paths: Paths, options: ReadOptions, as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """Show the faces in each frame, nearest first."""
    batch = Batch()
    for path in progress(paths, "Detecting"):
        with batch.attempt():
            for frame, faces in transom.detect_each(path, options=options):
                if as_json:
                    print_json({"frame": frame.name, "faces": [_face_json(face) for face in faces]})
                else:
                    out.print(f"{frame.name}: {'; '.join(map(_face_text, faces)) or 'no face'}")
    batch.finish()


@commands.command()
@reads_frames
def identify(
    paths: Paths,
    options: ReadOptions,
    method: MethodName = None,
    stranger_rate: StrangerRate = None,
    as_json: Json = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Say who is in each PATH, which is one visit by one person."""
    from transom_server.cores import in_parallel

    batch = Batch()
    with transom.open(
        data, create=False, method=method, stranger_rate=stranger_rate, progress=progress
    ) as site:
        if not site.gallery.people.names():
            raise UsageError(f"{data}: the gallery is empty; add someone with `transom enroll`")
        identify_one = partial(site.identify, options=options)
        for path, identified in in_parallel(identify_one, paths, "Identifying", progress):
            with batch.attempt():
                answer = identified()
                if as_json:
                    print_json({"source": path, **_answer_json(answer)})
                else:
                    out.print(f"{path}: {_answer_text(answer)}")
    batch.finish()


def _face_json(face: "transom.DetectedFace") -> dict[str, object]:
    return {name: np.round(value, 1).tolist() for name, value in vars(face).items()}


def _face_text(face: "transom.DetectedFace") -> str:
    angles = f"yaw {face.yaw:.0f}°, pitch {face.pitch:.0f}°, roll {face.roll:.0f}°"
    return f"a face at {face.nose_mm[2] / 1000:.2f} m ({angles})"


def _answer_json(answer: "transom.Identification") -> dict[str, object]:
    candidates = [{"person": name, "score": round(score, 3)} for name, score in answer.candidates]
    return vars(answer) | {"candidates": candidates}


def _answer_text(answer: "transom.Identification") -> str:
    if answer.person:
        return f"{answer.person} (score {answer.candidates[0][1]:.1f})"
    return f"{answer.outcome} ({answer.reason})".replace("_", " ")
