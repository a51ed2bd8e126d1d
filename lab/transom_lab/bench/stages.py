"""Each stage by itself."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from transom_agent.finder.search import HeadFinder
from transom_agent.frame import Frame
from transom_agent.pipeline import FramePipeline
from transom_agent.settings import AgentSettings
from transom_agent.sources.paths import read_frames
from transom_lab.bench import peers
from transom_lab.bench.cast import FPS, Cast, Visitor, cluttered_rooms, empty_doorway
from transom_lab.bench.figure import REPEATS, BenchFigure, cpu_ms
from transom_lab.population import faces_in
from transom_lab.simulator.head_model import HeadModel
from transom_lab.simulator.person import Person
from transom_lab.simulator.sensors import KINECT_V1
from transom_lab.simulator.shots import capture, facing_camera
from transom_protocol.codec import decode_crop, encode_message
from transom_protocol.messages import Mode, Sighting
from transom_protocol.pose import transformed
from transom_server.cores import usable_cores
from transom_server.recognition.evidence.decision import Decision
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit import Visit
from transom_server.recognition.experts.ensemble import SINGLE, paper_cube
from transom_server.recognition.features.shot import shot_descriptors
from transom_server.recognition.features.sift import sift_keypoints
from transom_server.recognition.features.surface import surface_of
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Face
from transom_server.recognition.pictures.chip import SIDE_PX
from transom_server.recognition.pictures.network import load_network
from transom_server.recognition.pictures.weights import FILE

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
        what, cpu_ms(describe) / len(clouds), "ms", "PCL", peers.pcl_ms(pcl, clouds) if pcl else None
    )


def agent(cast: Cast, real_rooms: Path | None) -> Iterator[BenchFigure]:
    """In the walk-up, every crop is cut and encoded, as for a visit that is never decided."""
    pipeline, finder = FramePipeline(AgentSettings(), Mode.LIVE, lambda _: False), HeadFinder()
    hog_ms = peers.dlib_hog_ms()

    def timed(what: str, work: Callable[[Frame], Iterable[object]], frames: Sequence[Frame]) -> BenchFigure:
        frame_ms = cpu_ms(lambda: [[*work(frame)] for frame in frames]) / len(frames)
        return BenchFigure(what, frame_ms, "ms", "dlib's HOG", hog_ms)

    yield timed("Agent, a 640 × 480 frame, one person walking up", pipeline.see, cast.walk_through_doorway())
    yield timed("Agent, a 640 × 480 frame, an empty doorway", pipeline.see, empty_doorway())
    yield timed("A full search of a cluttered room", finder.find, cluttered_rooms())
    if real_rooms:
        yield timed(f"A full search of {real_rooms.name}", finder.find, [*read_frames(real_rooms)])


def server(cast: Cast, pcl_ms: float | None) -> Iterator[BenchFigure]:
    """Decoding, gate, experts and vote, with no link and no database."""
    visitors = cast.visitors[:TIMED_VISITS]
    crops = sum(len(visitor.walk) for visitor in visitors)

    def crop_ms(people: int) -> float:
        recogniser = cast.recogniser(people)
        return cpu_ms(lambda: [_judge(visitor, recogniser) for visitor in visitors]) / crops

    few, many, very_many = map(crop_ms, (100, 1000, most := 100 * cast.people))
    yield BenchFigure("Server, a crop, 1,000 people", many, "ms", "PCL, a near Kinect v1 frame", pcl_ms)
    yield BenchFigure(f"Server, a crop, {most:,} people", very_many, "ms", "100 people", few)
    yield _wire(cast)


def workers(cast: Cast) -> Iterator[BenchFigure]:
    """The same work by the wall clock, each thread with visits of its own."""
    recogniser, visitors = cast.recogniser(cast.people), cast.visitors[:TIMED_VISITS]

    def crop_ms(threads: int) -> float:
        with ThreadPoolExecutor(threads) as pool:
            started_s = time.monotonic()
            list(pool.map(lambda _: [_judge(visitor, recogniser) for visitor in visitors], range(threads)))
            return 1000 * (time.monotonic() - started_s) / threads / sum(len(each.walk) for each in visitors)

    one, two = np.min([(crop_ms(1), crop_ms(2)) for _ in range(REPEATS)], axis=0).tolist()
    yield BenchFigure("From one crop to the next, with two workers", two, "ms", "one worker", one)


def picture_model(folder: Path) -> Iterator[BenchFigure]:
    chip = np.random.default_rng(0).integers(0, 256, (SIDE_PX, SIDE_PX, 3), np.uint8)
    network, peer_ms = load_network(folder), None
    if network.is_dlibs and find_spec("dlib"):
        import dlib

        peer = dlib.face_recognition_model_v1(str(folder / FILE))
        peer_ms = cpu_ms(lambda: peer.compute_face_descriptor(chip))
        apart = np.linalg.norm(network.embed(chip) - np.array(peer.compute_face_descriptor(chip)))
        yield BenchFigure("The colour model, distance from dlib's embedding", float(apart), "")
    yield BenchFigure(
        "The colour model, a picture", cpu_ms(lambda: network.embed(chip)), "ms", "dlib", peer_ms
    )
    for threads in sorted({1, usable_cores()}):
        with ThreadPoolExecutor(threads) as pool:
            started_s = time.monotonic()
            done = len(list(pool.map(network.embed, [chip] * (TIMED_PICTURES * threads))))
            yield BenchFigure(
                f"  pictures a second, workers: {threads}", done / (time.monotonic() - started_s), "/s"
            )


def _wire(cast: Cast) -> BenchFigure:
    crops = [crop for visitor in cast.visitors for crop in visitor.walk]
    at_1_m = [crop for crop in crops if abs(decode_crop(crop).pose.nose_mm[2] - 1000) < 50]
    sizes = [len(encode_message(Sighting(2**52, Mode.LIVE, 0.0, crop))) for crop in at_1_m]
    return BenchFigure("A depth-only crop at 1 m on the wire, largest", max(sizes) / 1000, "kB")


def _judge(visitor: Visitor, recogniser: Recogniser) -> Decision | None:
    """Every crop of the walk, with no slowing down."""
    visit = Visit()
    for number, crop in enumerate(visitor.walk):
        visit.observe(admit(decode_crop(crop)), number / FPS, recogniser)
    return visit.close(recogniser)
