"""`transom detect` and `transom identify`: answers about files, with no server."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from transom.cli.gallery import open_gallery
from transom.cli.options import DEFAULT_DATA, Data, Json, MethodName, StrangerRate
from transom.cli.reading import reads_frames
from transom.cli.terminal import Batch, out, print_json, progress
from transom_agent.sources.options import ReadOptions

if TYPE_CHECKING:
    from transom.identification import Identification
    from transom_protocol.camera import Intrinsics
    from transom_server.gate.face import Face

commands = typer.Typer()

Paths = Annotated[
    list[str], typer.Argument(metavar="PATH...", help="Frames, folders of frames, or recordings.")
]


@commands.command()
@reads_frames
def detect(paths: Paths, options: ReadOptions, as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """Show the faces in each frame, nearest first."""
    from transom.faces import Detector
    from transom_server.gate.face import Face

    detector, batch = Detector(), Batch()
    for path in progress(paths, "Detecting"):
        with batch.attempt():
            for frame, answers in detector.read(path, replace(options, colour=False)):
                faces = [face for face in answers if isinstance(face, Face)]
                if as_json:
                    print_json(
                        {"frame": frame.name, "faces": [_face_json(face, frame.intrinsics) for face in faces]}
                    )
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
    from transom.configuration import server_settings
    from transom.identification import Identifier

    settings, batch = server_settings(data, method=method, stranger_rate=stranger_rate), Batch()
    with open_gallery(data) as gallery:
        identifier = Identifier(gallery, settings.method, settings.stranger_rate, progress)
        for path in progress(paths, "Identifying"):
            with batch.attempt():
                answer = identifier.identify(path, options)
                if as_json:
                    print_json({"source": path, **_answer_json(answer)})
                else:
                    out.print(f"{path}: {_answer_text(answer)}")
    batch.finish()


def _face_json(face: "Face", intrinsics: "Intrinsics") -> dict[str, object]:
    pose = face.pose
    return {
        "nose_px": intrinsics.project(pose.T_camera_face[:3, 3]).round(1).tolist(),
        "nose_mm": [round(value, 1) for value in pose.nose_mm],
        "yaw": round(pose.yaw, 1),
        "pitch": round(pose.pitch, 1),
        "roll": round(pose.roll, 1),
    }


def _face_text(face: "Face") -> str:
    pose = face.pose
    angles = f"yaw {pose.yaw:.0f}°, pitch {pose.pitch:.0f}°, roll {pose.roll:.0f}°"
    return f"a face at {pose.nose_mm[2] / 1000:.2f} m ({angles})"


def _answer_json(answer: "Identification") -> dict[str, object]:
    candidates = [{"person": name, "score": round(score, 3)} for name, score in answer.candidates]
    return {
        "outcome": answer.outcome,
        "person": answer.person,
        "reason": answer.reason,
        "candidates": candidates,
    }


def _answer_text(answer: "Identification") -> str:
    if answer.person:
        return f"{answer.person} (score {answer.candidates[0][1]:.1f})"
    return f"{answer.outcome} ({answer.reason})".replace("_", " ")
