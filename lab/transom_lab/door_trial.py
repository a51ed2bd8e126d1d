"""The open-set trial: simulated walk-ups in the dark, through the live finder, tracker, gate and vote."""

from collections.abc import Sequence
from dataclasses import dataclass

from transom_lab.population import Population, for_each
from transom_protocol.codec import decode_crop
from transom_protocol.errors import InputError
from transom_protocol.progress import Progress
from transom_server.enrolment.selection import select_faces
from transom_server.evidence.look import Look
from transom_server.evidence.methods import Method
from transom_server.evidence.recogniser import Recogniser
from transom_server.evidence.visit import Visit
from transom_server.evidence.visit_evidence import Observation
from transom_server.gate.admission import admit
from transom_server.gate.face import Refusal


@dataclass
class Tally:
    """Walk-ups to galleries of one size."""

    enrolled: int = 0
    recognised: int = 0
    misnamed: int = 0
    strangers: int = 0
    strangers_named: int = 0


def run_trial(
    population: Population,
    method: Method,
    sizes: Sequence[int],
    strangers: int,
    progress: Progress,
) -> dict[int, Tally]:
    """Enrol as many as the largest size, and split them into galleries of each size.

    Everyone enrolled walks up to their own gallery, and the strangers to one gallery after another.
    """
    enrolled = max(sizes)

    def look(number: int) -> Look:
        try:
            faces = select_faces(population.sitting(number)).faces
        except InputError:  # Whoever cannot be enrolled counts as missed.
            faces = ()
        return Look.of(str(number), faces, method.experts)

    def names(number: int) -> dict[int, set[str]]:
        admitted = (admit(decode_crop(crop)) for crop in population.walk(number))
        crops = [crop if isinstance(crop, Refusal) else Observation.of(crop) for crop in admitted]
        return {
            size: _names(crops, population.fps, galleries[size][number % enrolled // size]) for size in sizes
        }

    looks = list(for_each(look, enrolled, "Enrolling", progress))
    galleries = {
        size: [Recogniser(method, looks[first : first + size]) for first in range(0, enrolled, size)]
        for size in sizes
    }
    tallies = {size: Tally() for size in sizes}
    for number, given in enumerate(for_each(names, enrolled + strangers, "Walking up", progress)):
        for size, tally in tallies.items():
            if number < enrolled:
                tally.enrolled += 1
                tally.recognised += given[size] == {str(number)}
                tally.misnamed += bool(given[size] - {str(number)})
            else:
                tally.strangers += 1
                tally.strangers_named += bool(given[size])
    return tallies


def _names(crops: Sequence[Observation | Refusal], fps: float, recogniser: Recogniser) -> set[str]:
    visit = Visit()
    decisions = [visit.observe(crop, number / fps, recogniser) for number, crop in enumerate(crops)]
    return {
        decision.person for decision in (*decisions, visit.close(recogniser)) if decision and decision.person
    }
