"""How people move before a camera: walking up to a door, and sitting to be enrolled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from transom_agent.frame import Frame
from transom_lab.simulator.expression import Expression, blend, draw_expression
from transom_lab.simulator.lighting import Light
from transom_lab.simulator.mesh import Mesh
from transom_lab.simulator.person import Figure
from transom_lab.simulator.sensors import Sensor
from transom_lab.simulator.shots import capture, facing_camera
from transom_protocol.pose import HeadPose

START_MM = 1650
PAUSE_S = 0.6
STRIDE_HZ = 1.8
ENROLMENT_TURNS = ((0, 0), (22, 0), (-22, 0), (0, 18), (0, -18))
"""Yaw and pitch: front, left, right, up, down."""


@dataclass(frozen=True)
class Stance:
    time_s: float
    pose: HeadPose
    expression: Expression

    def of(self, figure: Figure) -> list[Mesh]:
        return figure.posed(self.pose, self.expression, body_yaw=self.pose.yaw / 3)


def walk_up(rng: np.random.Generator, fps: float = 30) -> list[Stance]:
    """From out of range to a short pause at 0.6 to 0.95 m, glancing about and perhaps talking."""
    stop = np.array([rng.normal(0, 70), rng.normal(0, 60), rng.uniform(600, 950)])
    start = np.array([rng.normal(0, 200), stop[1], START_MM])
    walk_s = (START_MM - stop[2]) / rng.uniform(550, 900)
    gaze, glance = rng.normal(0, (10, 8, 4)), rng.normal(0, (12, 5, 3))
    phase, glance_hz = rng.uniform(0, 2 * np.pi), rng.uniform(0.2, 0.5)
    first, last = draw_expression(rng, 0.35), draw_expression(rng, 0.35)
    stances = []
    for time_s in np.arange(0, walk_s + PAUSE_S, 1 / fps).tolist():
        left = max(1 - time_s / walk_s, 0)
        bob = 18 * left * np.sin(2 * np.pi * STRIDE_HZ * time_s * np.array([0.5, 1, 0]))
        x, y, z = (stop + (start - stop) * left**1.5 + bob).tolist()
        angles = gaze + glance * np.sin(2 * np.pi * glance_hz * time_s + phase)
        expression = blend(first, last, time_s / (walk_s + PAUSE_S))
        stances.append(Stance(time_s, facing_camera((x, y, z), *angles.tolist()), expression))
    return stances


def enrolment(rng: np.random.Generator, frames: int = 10) -> list[Stance]:
    """Following the prompts, calmly, at 0.65 to 0.9 m."""
    seat = np.array([0, 0, rng.uniform(650, 900)])
    stances = []
    for number in range(frames):
        yaw, pitch = ENROLMENT_TURNS[number * len(ENROLMENT_TURNS) // frames]
        x, y, z = (seat + rng.normal(0, 8, 3)).tolist()
        pose = facing_camera((x, y, z), *rng.normal((yaw, pitch, 0), 2.5).tolist())
        stances.append(Stance(number / 5, pose, draw_expression(rng, 0.1)))
    return stances


def film(
    figure: Figure,
    stances: Iterable[Stance],
    sensor: Sensor,
    rng: np.random.Generator,
    *,
    light: Light | None = None,
    scenery: Sequence[Mesh] = (),
    reach_mm: float | None = None,
) -> Iterator[Frame]:
    """Whole frames, or given `reach_mm`, only a window around the nose."""
    for stance in stances:
        meshes = [*stance.of(figure), *scenery]
        around_mm = stance.pose.nose_mm if reach_mm else None
        yield capture(
            meshes,
            sensor,
            rng,
            around_mm=around_mm,
            reach_mm=reach_mm or 0,
            light=light,
            time_s=stance.time_s,
        )
