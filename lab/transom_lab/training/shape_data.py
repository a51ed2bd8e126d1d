"""Examples for the shape expert: a face's chart, made as the server makes it, and whose face it is."""

from dataclasses import replace

import numpy as np

from transom_agent.cube import cube_crop
from transom_agent.finder.head import Head
from transom_agent.frame import Frame
from transom_lab.simulator import props
from transom_lab.simulator.expression import draw_expression
from transom_lab.simulator.head_model import HeadModel
from transom_lab.simulator.person import Figure, Person
from transom_lab.simulator.sensors import draw_sensor
from transom_lab.simulator.shots import capture, facing_camera, somewhere
from transom_protocol.arrays import Floats
from transom_protocol.camera import Intrinsics
from transom_protocol.crop import Crop
from transom_protocol.pose import HeadPose, transformed
from transom_server.experts.shape import network_input
from transom_server.gate.admission import admit
from transom_server.gate.face import Face

VIEWS_PER_PERSON = 6


def shape_examples(model: HeadModel, rng: np.random.Generator) -> list[dict[str, Floats]]:
    person = Person.draw(model, rng)
    figures = [person.dress(rng) for _ in range(2)]
    admitted = (admit(random_view(figures[n % 2], rng)) for n in range(VIEWS_PER_PERSON))
    return [
        {"charts": network_input(face).astype(np.float16), "identity": person.identity.astype(np.float16)}
        for face in admitted
        if isinstance(face, Face)
    ]


def random_view(figure: Figure, rng: np.random.Generator) -> Crop:
    place = somewhere(rng, rng.triangular(430, 1100, 1650))
    turn = rng.random()
    yaw = rng.uniform(-85, 85) if turn < 0.4 else rng.normal(0, 14)
    pitch = rng.uniform(-45, 55) if turn > 0.7 else rng.normal(0, 13)
    pose = facing_camera(place, yaw, pitch, rng.normal(0, 8))
    meshes = figure.posed(
        pose,
        draw_expression(rng, 0.5),
        body_yaw=pose.yaw - yaw * rng.random() ** 0.5,
        tilt=rng.normal(-pose.pitch / 5, 8),
    )
    if rng.random() < 0.04:
        raised = (rng.normal(0, 70), rng.uniform(70, 150), rng.uniform(-70, -25))
        meshes.append(props.hand(rng).moved(pose.T_camera_face @ HeadPose(raised).T_camera_face))
    x, y, z = transformed(pose.T_camera_face, np.array([0.0, 0, 45])).tolist()
    frame = capture(meshes, draw_sensor(rng), rng, around_mm=(x, y, z), reach_mm=118)
    if rng.random() < 0.03:  # A file cut down to the first paper's cube, or little more.
        offsets = frame.intrinsics.unproject(frame.depth_mm) - (x, y - 10, z - 10)
        frame = replace(frame, depth_mm=frame.depth_mm * (np.abs(offsets) < rng.uniform(50, 75)).all(axis=2))
    frame, pose = _miscalibrated(frame, pose, rng)

    nose_x, nose_y, nose_z = (pose.nose_mm + rng.normal(0, 3, 3)).tolist()
    as_found = HeadPose((nose_x, nose_y, nose_z), *rng.normal((pose.yaw, pose.pitch, pose.roll), 4).tolist())
    return cube_crop(frame, Head(as_found, 1.0), colour=False)


def _miscalibrated(frame: Frame, pose: HeadPose, rng: np.random.Generator) -> tuple[Frame, HeadPose]:
    """Focal lengths are often nominal, and a cropped file's lost principal point shears the face."""
    true = frame.intrinsics
    zoom_u, zoom_v = rng.normal(1, 0.005, 2).tolist()
    shift_u, shift_v = (rng.normal(0, 0.07, 2) * true.fx * (rng.random() < 0.5)).tolist()
    told = Intrinsics(true.fx * zoom_u, true.fy * zoom_v, true.cx + shift_u, true.cy + shift_v)
    (u, v), z = true.project(np.array(pose.nose_mm)).tolist(), pose.nose_mm[2]
    seen = pose.to_line_of_sight()
    nose_mm = ((u - told.cx) * z / told.fx, (v - told.cy) * z / told.fy, z)
    return replace(frame, intrinsics=told), facing_camera(nose_mm, seen.yaw, seen.pitch, seen.roll)
