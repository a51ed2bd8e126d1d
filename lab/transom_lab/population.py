"""Numbered simulated people, as an agent sends them: sitting to be enrolled, and walking up in the dark."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from transom_agent.frame import Frame
from transom_agent.pipeline import FramePipeline
from transom_agent.settings import AgentSettings
from transom_lab.simulator.dress_code import DressCode
from transom_lab.simulator.faults import Faults
from transom_lab.simulator.head_model import HeadModel
from transom_lab.simulator.person import Person
from transom_lab.simulator.physique import Physique, adult, sibling
from transom_lab.simulator.sensors import KINECT_V1, KINECT_V2, Sensor
from transom_lab.simulator.walks import PAUSE_S, Stance, enrolment, film, walk_up
from transom_protocol.codec import decode_crop
from transom_protocol.messages import Mode, Sighting
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Face

WINDOW_MM = 165
SAME_KINECT = ((KINECT_V1, KINECT_V1), (KINECT_V2, KINECT_V2))


@dataclass(frozen=True)
class Population:
    """Person number n is the same for a seed."""

    model: HeadModel
    seed: int
    fps: float = 30
    cameras: Sequence[tuple[Sensor, Sensor]] = SAME_KINECT
    """Where someone enrols, and where they arrive. People take these in turn."""
    kind: Callable[[HeadModel, np.random.Generator], Physique] = adult
    families: int = 0
    """If there are any, people take them in turn too."""
    faults: Faults | None = None
    """Of every camera."""
    dress: DressCode = field(default_factory=DressCode)

    def sitting(self, number: int) -> list[Face]:
        rng = np.random.default_rng([self.seed, number, 1])
        return faces_in(self._filmed(number, enrolment(rng), self.cameras_of(number)[0], rng))

    def walk(self, number: int) -> list[bytes]:
        """Encoded crops, from another day than the sitting."""
        rng = np.random.default_rng([self.seed, number, 2])
        return crops_in(self._filmed(number, walk_up(rng, self.fps), self.cameras_of(number)[1], rng))

    def standing(self, number: int) -> list[Frame]:
        """The pause at the end of that walk."""
        rng = np.random.default_rng([self.seed, number, 2])
        pause = walk_up(rng, self.fps)[-round(PAUSE_S * self.fps) :]
        return list(self._filmed(number, pause, self.cameras_of(number)[1], rng))

    def cameras_of(self, number: int) -> tuple[Sensor, Sensor]:
        return self.cameras[number % len(self.cameras)]

    def person(self, number: int) -> Person:
        rng = np.random.default_rng([self.seed, number, 0])
        physique = self.kind(self.model, rng)
        if self.families:
            parents = adult(self.model, np.random.default_rng([self.seed, number % self.families, 3]))
            physique = sibling(parents, physique)
        return Person.draw(self.model, rng, physique)

    def _filmed(
        self, number: int, stances: Sequence[Stance], sensor: Sensor, rng: np.random.Generator
    ) -> Iterator[Frame]:
        figure = self.dress.on(self.person(number).dress(rng), rng)
        for frame in film(figure, stances, sensor, rng, reach_mm=WINDOW_MM):
            yield self.faults.spoil(frame, rng) if self.faults else frame


def crops_in(frames: Iterable[Frame]) -> list[bytes]:
    pipeline = FramePipeline(AgentSettings(), Mode.LIVE, lambda _: 0)
    return [sent.crop for frame in frames for sent in pipeline.see(frame) if isinstance(sent, Sighting)]


def faces_in(frames: Iterable[Frame]) -> list[Face]:
    return [face for crop in crops_in(frames) if isinstance(face := admit(decode_crop(crop)), Face)]
