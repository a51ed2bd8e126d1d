"""Renders the recordings that ship for `transom demo` and for tests."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from transom_agent.frame import Frame
from transom_agent.sources.files.recording import write_recording
from transom_lab.simulator.head_model import HeadModel
from transom_lab.simulator.lighting import Light
from transom_lab.simulator.person import Person
from transom_lab.simulator.sensors import KINECT_V1, KINECT_V2, Sensor
from transom_lab.simulator.shots import capture
from transom_lab.simulator.walks import enrolment, film, walk_up

FPS = 12
EMPTY_FRAMES = 18
"""Between two people: long enough for a track to end."""

ENROLLED = ("sim-a", "sim-b", "sim-c")
DOORS: dict[str, tuple[Sensor, Light | None, tuple[str, ...]]] = {
    "front": (KINECT_V1, Light(), ("sim-a", "stranger")),
    "back": (KINECT_V2, None, ("sim-b", "sim-c")),
}
"""Each door's camera, its light (the back door has none), and who comes in what order."""


def write_demo_recordings(model: HeadModel, folder: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    people = {name: Person.draw(model, rng) for name in (*ENROLLED, "stranger")}
    (folder / "enrol").mkdir(parents=True, exist_ok=True)
    for name in ENROLLED:
        frames = film(people[name].dress(rng), enrolment(rng), KINECT_V1, rng, light=Light.draw(rng))
        write_recording(folder / "enrol" / f"{name}.mcap", frames, simulated=True)
    for door, (sensor, light, names) in DOORS.items():
        frames = _one_after_another([people[name] for name in names], sensor, light, rng)
        timed = (replace(frame, time_s=number / FPS) for number, frame in enumerate(frames))
        write_recording(folder / f"{door}.mcap", timed, simulated=True)


def _one_after_another(
    people: Sequence[Person], sensor: Sensor, light: Light | None, rng: np.random.Generator
) -> Iterator[Frame]:
    for person in people:
        yield from film(person.dress(rng), walk_up(rng, FPS), sensor, rng, light=light)
        yield from [capture([], sensor, rng)] * EMPTY_FRAMES
