"""The open-set trial: simulated walk-ups in the dark, through the live finder, tracker, gate and vote."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from transom_agent.lookout import Lookout
from transom_agent.settings import AgentSettings
from transom_lab.simulator.head_model import HeadModel
from transom_lab.simulator.person import Person
from transom_lab.simulator.sensors import KINECT_V1, KINECT_V2
from transom_lab.simulator.walks import Stance, enrolment, film, walk_up
from transom_protocol import messages
from transom_protocol.codec import decode_crop
from transom_protocol.errors import InputError
from transom_server.enrolment import select_faces
from transom_server.evidence.methods import Method
from transom_server.evidence.recogniser import Recogniser
from transom_server.evidence.roster import Look
from transom_server.evidence.sitting import Sighting
from transom_server.evidence.visit import Visit
from transom_server.gate.admission import admit
from transom_server.gate.face import Face, Refusal
from transom_server.storage.progress import Progress

FPS = 6
WINDOW_MM = 165

T = TypeVar("T")


@dataclass
class Tally:
    """Walk-ups to galleries of one size."""

    enrolled: int = 0
    recognised: int = 0
    misnamed: int = 0
    strangers: int = 0
    strangers_named: int = 0


@dataclass(frozen=True)
class Population:
    """Person number n is the same for a seed, and meets a Kinect v1 if n is even, else a Kinect v2."""

    model: HeadModel
    seed: int

    def sitting(self, number: int) -> list[Face]:
        rng = np.random.default_rng([self.seed, number, 1])
        return [face for face in self._seen(number, enrolment(rng), rng) if isinstance(face, Face)]

    def walk(self, number: int) -> list[Face | Refusal]:
        """On another day than the sitting."""
        rng = np.random.default_rng([self.seed, number, 2])
        return self._seen(number, walk_up(rng, FPS), rng)

    def _seen(self, number: int, stances: Sequence[Stance], rng: np.random.Generator) -> list[Face | Refusal]:
        figure = Person.draw(self.model, np.random.default_rng([self.seed, number, 0])).dress(rng)
        frames = film(figure, stances, (KINECT_V1, KINECT_V2)[number % 2], rng, reach_mm=WINDOW_MM)
        lookout = Lookout(AgentSettings(), messages.Mode.LIVE, lambda _: False)
        sent = (message for frame in frames for message in lookout.see(frame))
        return [admit(decode_crop(each.crop)) for each in sent if isinstance(each, messages.Sighting)]


def run_trial(
    population: Population,
    method: Method,
    sizes: Sequence[int],
    strangers: int,
    workers: int,
    progress: Progress,
) -> dict[int, Tally]:
    """Enrol as many as the largest size, and split them into galleries of each size.

    Everyone enrolled walks up to their own gallery, and the strangers to one gallery after another.
    """
    enrolled = max(sizes)

    def each(work: Callable[[int], T], count: int, doing: str) -> Iterator[T]:
        with ThreadPoolExecutor(workers) as pool:
            for _, result in zip(progress(range(count), doing), pool.map(work, range(count)), strict=True):
                yield result

    def look(number: int) -> Look:
        try:
            faces = select_faces(population.sitting(number)).faces
        except InputError:  # Whoever cannot be enrolled counts as missed.
            faces = ()
        return Look.of(str(number), faces, method.experts)

    def names(number: int) -> dict[int, set[str]]:
        crops = [crop if isinstance(crop, Refusal) else Sighting.of(crop) for crop in population.walk(number)]
        return {size: _names(crops, galleries[size][number % enrolled // size]) for size in sizes}

    looks = list(each(look, enrolled, "Enrolling"))
    galleries = {
        size: [Recogniser(method, looks[first : first + size]) for first in range(0, enrolled, size)]
        for size in sizes
    }
    tallies = {size: Tally() for size in sizes}
    for number, given in enumerate(each(names, enrolled + strangers, "Walking up")):
        for size, tally in tallies.items():
            if number < enrolled:
                tally.enrolled += 1
                tally.recognised += given[size] == {str(number)}
                tally.misnamed += bool(given[size] - {str(number)})
            else:
                tally.strangers += 1
                tally.strangers_named += bool(given[size])
    return tallies


def _names(crops: Sequence[Sighting | Refusal], recogniser: Recogniser) -> set[str]:
    visit = Visit()
    decisions = [visit.observe(crop, number / FPS, recogniser) for number, crop in enumerate(crops)]
    return {
        decision.person for decision in (*decisions, visit.close(recogniser)) if decision and decision.person
    }
