"""The six sets of Schimbinschi, Schomaker and Wiering (2015), section II-D, in simulation."""

from collections.abc import Callable
from dataclasses import dataclass
from math import cos, pi, sin
from pathlib import Path

import numpy as np

from transom_agent.sources.files.recording import write_recording
from transom_lab.simulator.expression import blend, draw_expression
from transom_lab.simulator.head_model import HeadModel
from transom_lab.simulator.person import Person
from transom_lab.simulator.sensors import KINECT_V1
from transom_lab.simulator.shots import facing_camera
from transom_lab.simulator.walks import Stance, film
from transom_protocol.progress import Progress, unreported

SEAT_MM = 600
NEAREST_MM, FURTHEST_MM = 400, 1300
WIDEST_DEG = 45
SPIRAL_TURNS = 2
EXPRESSIONS = 4
"""How many a person passes through in one set."""
SWAY_MM, SWAY_DEG = 6, 2
WINDOW_MM = 190
FPS = 3


@dataclass(frozen=True)
class Moment:
    yaw: float = 0
    pitch: float = 0
    roll: float = 0
    distance_mm: float = SEAT_MM
    lively: bool = False


def _swing(share: float) -> float:
    return WIDEST_DEG * (2 * share - 1)


def _spiral(share: float) -> Moment:
    """The sensor circles the head, from far and wide to near."""
    angle, radius = 2 * pi * SPIRAL_TURNS * share, WIDEST_DEG * (1 - share / 2)
    distance_mm = FURTHEST_MM + (SEAT_MM - FURTHEST_MM) * share
    return Moment(radius * cos(angle), radius * sin(angle), 15 * sin(1.5 * angle), distance_mm, lively=True)


SETS: dict[str, Callable[[float], Moment]] = {
    "1-yaw": lambda share: Moment(yaw=_swing(share)),
    "2-pitch": lambda share: Moment(pitch=_swing(share)),
    "3-roll": lambda share: Moment(roll=_swing(share)),
    "4-distance": lambda share: Moment(distance_mm=NEAREST_MM + (FURTHEST_MM - NEAREST_MM) * share),
    "5-expression": lambda _: Moment(lively=True),
    "6-all-in-one": _spiral,
}
"""What a person is doing, by the share of the set that has passed."""


def write_paper_sets(
    model: HeadModel, folder: Path, people: int, frames: int, seed: int, progress: Progress = unreported
) -> None:
    """`PERSON/SET/frames.mcap`. As in the paper, a person's six sets come from one sitting."""
    for number in progress(range(1, people + 1), "Simulating people"):
        rng = np.random.default_rng([seed, number])
        figure = Person.draw(model, rng).dress(rng)
        for name, motion in SETS.items():
            place = folder / f"sim-{number:02}" / name
            place.mkdir(parents=True)
            shots = film(figure, stances(motion, frames, rng), KINECT_V1, rng, reach_mm=WINDOW_MM)
            write_recording(place / "frames.mcap", shots, simulated=True)


def stances(motion: Callable[[float], Moment], frames: int, rng: np.random.Generator) -> list[Stance]:
    """One slow pass through a motion, by someone who cannot sit quite still."""
    at_rest = draw_expression(rng, 0)
    marked = [draw_expression(rng, 1) for _ in range(EXPRESSIONS + 1)]
    made = []
    for number in range(frames):
        share = (number + rng.random()) / frames  # No two people are caught at the very same angles.
        moment = motion(share)
        x, y, z = rng.normal((0, 0, moment.distance_mm), SWAY_MM).tolist()
        angles = rng.normal((moment.yaw, moment.pitch, moment.roll), SWAY_DEG).tolist()
        passed, towards_next = divmod(share * EXPRESSIONS, 1)
        lively = blend(marked[int(passed)], marked[int(passed) + 1], towards_next)
        pose = facing_camera((x, y, z), *angles)
        made.append(Stance(number / FPS, pose, lively if moment.lively else at_rest))
    return made
