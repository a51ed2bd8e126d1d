"""Samples of the simulated people in the shipped recordings."""

from functools import cache

from tests.recorded import enrolment_faces
from transom_lab.demo_recordings import ENROLLED
from transom_lab.evaluation.samples import Place, Sample


@cache
def sample(face_of, number, place):
    return Sample.of(place, enrolment_faces(face_of)[number])


def samples(person, set_name, numbers, *, face_of=None, enrols=False):
    return [sample(face_of or person, n, Place(person, set_name, enrols=enrols)) for n in numbers]


def two_sets():
    sets = {"even": (0, 2, 4, 6), "odd": (1, 3, 5)}
    return [one for person in ENROLLED for name in sets for one in samples(person, name, sets[name])]
