"""Which frames are enrolled, and which come to the door."""

from collections.abc import Sequence
from dataclasses import dataclass

from transom_lab.evaluation.samples import Group, Sample, by_person, by_visit, observations
from transom_protocol.errors import InputError
from transom_server.enrolment.selection import select_faces


@dataclass(frozen=True)
class Split:
    looks: Sequence[Group]
    visits: Sequence[Group]
    """By people who tried to enrol. If they failed, these are misses."""


@dataclass(frozen=True)
class Plan:
    rule: str
    """How the frames were split, for the reader."""
    known: Split
    strangers: Split
    """Each visit meets these looks less its own person's."""
    not_enrolled: dict[str, str]
    """Why, by person."""


def folder_plan(samples: Sequence[Sample]) -> Plan:
    """Enrols as `transom enroll` would, from the frames that the user chose, or else from the first ones."""
    offered = [sample for sample in samples if sample.place.enrols]
    rule = "The chosen frames are enrolled, and the rest are probes."
    if not offered:
        offered = [sample for own in by_person(samples) for sample in _first(own)]
        rule = "Each person enrols with their first visit, or with the first half of their only one."
    looks, tried, spent = [], {sample.person for sample in offered}, set(offered)
    not_enrolled = {one.person: "no frame was chosen" for one in samples if one.person not in tried}
    for own in by_person(offered):
        try:
            kept = select_faces([seen.face for seen in observations(own)]).faces
            looks.append([sample for sample in own if sample.observation and sample.observation.face in kept])
        except InputError as error:
            not_enrolled[own[0].person] = str(error)
    visits = by_visit(sample for sample in samples if sample not in spent)
    known = Split(looks, [visit for visit in visits if visit[0].person in tried])
    return Plan(rule, known, Split(looks, visits), not_enrolled)


def gallery_plan(samples: Sequence[Sample]) -> Plan:
    """A gallery holds nothing but enrolment frames, so each look has to stand in for a visit too."""
    looks = by_visit(samples)
    rule = (
        "As a stranger, each look meets everyone else's looks. As themselves, half of a look's frames meet "
        "the other half, which flatters: both are from one sitting."
    )
    halves = Split([look[::2] for look in looks], [look[1::2] for look in looks if len(look) > 1])
    return Plan(rule, halves, Split(looks, looks), {})


def _first(own: Group) -> Group:
    first, *others = by_visit(own)
    return first if others else first[: (len(first) + 1) // 2]
