"""Each stage by itself, on one core."""

import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from transom_agent.pipeline import FramePipeline
from transom_agent.settings import AgentSettings
from transom_lab.bench.cast import FPS, Cast
from transom_lab.bench.figure import REPEATS, BenchFigure, cpu_ms
from transom_lab.population import faces_in
from transom_lab.simulator.head_model import HeadModel
from transom_lab.simulator.person import Person
from transom_lab.simulator.sensors import KINECT_V1
from transom_lab.simulator.shots import capture, facing_camera
from transom_protocol.arrays import Floats
from transom_protocol.codec import decode_crop, encode_message
from transom_protocol.errors import UsageError
from transom_protocol.messages import Mode, Sighting
from transom_protocol.pose import transformed
from transom_server.evidence.methods import DEFAULT_METHOD, method_named
from transom_server.evidence.recogniser import Recogniser
from transom_server.evidence.visit import Visit
from transom_server.experts.ensemble import SINGLE, paper_cube
from transom_server.features.shot import shot_descriptors
from transom_server.features.sift import sift_keypoints
from transom_server.features.surface import surface_of
from transom_server.gate.admission import admit
from transom_server.gate.face import Face
from transom_server.pictures.chip import SIDE_PX
from transom_server.pictures.network import FaceNetwork
from transom_server.pictures.weights import FILE, read_weights
from transom_server.storage.looks import look_of

TIMED_VISITS = 10
TIMED_PICTURES = 100


def near_faces(model: HeadModel) -> list[Face]:
    """As the first paper saw them: a Kinect v1 at 0.6 m."""
    rng = np.random.default_rng(0)
    poses = [facing_camera((0, 0, 600), yaw) for yaw in (-20, -10, 0, 10, 20)]
    figures = ((Person.draw(model, rng).dress(rng).posed(pose, {}), pose.nose_mm) for pose in poses)
    return [
        face
        for meshes, nose in figures
        for face in faces_in([capture(meshes, KINECT_V1, rng, around_mm=nose)])
    ]


def features(faces: Sequence[Face], kind: str, pcl: Path | None) -> BenchFigure:
    clouds = [transformed(np.linalg.inv(face.T_face_camera), paper_cube(face)) for face in faces]

    def describe() -> None:
        for cloud_mm in clouds:
            surface = surface_of(cloud_mm, camera_mm=np.zeros(3))
            shot_descriptors(surface, sift_keypoints(surface, SINGLE.sift).points_mm)

    what = f"Normals, SIFT and SHOT, {kind} ({np.mean([len(cloud) for cloud in clouds]):.0f} points)"
    return BenchFigure(
        what, cpu_ms(describe) / len(clouds), "ms", "PCL", _pcl_ms(pcl, clouds) if pcl else None
    )


def agent(cast: Cast) -> Iterator[BenchFigure]:
    """Every crop is cut and encoded, as for a visit that is never decided."""
    pipeline, hog_ms = FramePipeline(AgentSettings(), Mode.LIVE, lambda _: False), _dlib_hog_ms()
    for what, frames in (("one person walking up", cast.walk), ("an empty doorway", cast.empty)):
        total_ms = cpu_ms(lambda: [[*pipeline.see(frame)] for frame in frames])  # noqa: B023 - called at once
        yield BenchFigure(
            f"Agent, a 640 × 480 frame, {what}", total_ms / len(frames), "ms", "dlib's HOG", hog_ms
        )


def server(cast: Cast, pcl_ms: float | None) -> Iterator[BenchFigure]:
    """Decoding, gate, experts and vote, over whole visits with no slowing down."""
    few, many, very_many = (_crop_ms(cast, people) for people in (100, 1000, 10_000))
    yield BenchFigure("Server, a crop, 1,000 people", many, "ms", "PCL, near Kinect v1", pcl_ms)
    yield BenchFigure("Server, a crop, 10,000 people", very_many, "ms", "100 people", few)


def picture_model(folder: Path) -> Iterator[BenchFigure]:
    chip = np.random.default_rng(0).integers(0, 256, (SIDE_PX, SIDE_PX, 3), np.uint8)
    network, peer_ms = FaceNetwork(read_weights(folder)), None
    if find_spec("dlib"):
        import dlib

        peer = dlib.face_recognition_model_v1(str(folder / FILE))
        peer_ms = cpu_ms(lambda: peer.compute_face_descriptor(chip))
        apart = np.linalg.norm(network.embed(chip) - np.array(peer.compute_face_descriptor(chip)))
        yield BenchFigure("The colour model, distance from dlib's embedding", float(apart), "")
    yield BenchFigure(
        "The colour model, a picture", cpu_ms(lambda: network.embed(chip)), "ms", "dlib", peer_ms
    )
    for workers in sorted({1, os.cpu_count() or 1}):
        with ThreadPoolExecutor(workers) as pool:
            started_s = time.monotonic()
            done = len(list(pool.map(network.embed, [chip] * (TIMED_PICTURES * workers))))
            yield BenchFigure(
                f"  pictures a second, workers: {workers}", done / (time.monotonic() - started_s), "/s"
            )


def wire(cast: Cast) -> BenchFigure:
    crops = [crop for visitor in cast.visitors for crop in visitor.walk]
    at_1_m = [crop for crop in crops if abs(decode_crop(crop).pose.nose_mm[2] - 1000) < 50]
    sizes = [len(encode_message(Sighting(2**52, Mode.LIVE, 0.0, crop))) for crop in at_1_m]
    return BenchFigure("A depth-only crop at 1 m on the wire, largest", max(sizes) / 1000, "kB")


def _crop_ms(cast: Cast, people: int) -> float:
    method = method_named(DEFAULT_METHOD)
    looks = [look_of(str(number), look.templates) for number, look in enumerate(cast.gallery(people))]
    recogniser = Recogniser(method, looks)
    visitors = cast.visitors[:TIMED_VISITS]

    def judge() -> None:
        for visitor in visitors:
            visit = Visit()
            for number, crop in enumerate(visitor.walk):
                visit.observe(admit(decode_crop(crop)), number / FPS, recogniser)
            visit.close(recogniser)

    return cpu_ms(judge) / sum(len(visitor.walk) for visitor in visitors)


def _pcl_ms(program: Path, clouds_mm: Sequence[Floats]) -> float:
    """The peer reads files of float32 metres, and ends its output with its CPU milliseconds for a cloud."""
    with TemporaryDirectory() as folder:
        files = [Path(folder, str(number)) for number in range(len(clouds_mm))]
        for file, cloud_mm in zip(files, clouds_mm, strict=True):
            (cloud_mm / 1000).astype("<f4").tofile(file)
        try:
            runs = (subprocess.check_output([program.resolve(), *files]) for _ in range(REPEATS))
            return min(float(output.split()[-1]) for output in runs)
        except (OSError, subprocess.CalledProcessError, ValueError, IndexError) as error:
            raise UsageError(f"{program}: did not run as the PCL peer: {error}") from error


def _dlib_hog_ms() -> float | None:
    if not find_spec("dlib"):
        return None
    import dlib

    detector, picture = (
        dlib.get_frontal_face_detector(),
        np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8),
    )
    return cpu_ms(lambda: detector(picture, 0))
