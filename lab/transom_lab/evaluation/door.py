"""The open-set test: who is missed, and who is named falsely, at each setting of the stranger rate."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from transom_lab.evaluation.rates import Rate, rate
from transom_lab.evaluation.samples import Group, looks_of, sightings
from transom_lab.evaluation.splits import Plan, Split
from transom_protocol.progress import Progress
from transom_server.evidence.decision import Outcome
from transom_server.evidence.look import Look
from transom_server.evidence.methods import Method
from transom_server.evidence.recogniser import Recogniser, threshold
from transom_server.evidence.visit import judge_stills
from transom_server.evidence.visit_evidence import VisitEvidence

SETTINGS = tuple(float(f"{digit}e{power}") for power in range(-9, 0) for digit in (1, 2, 5))
MOST_ROUNDS = 20
"""Up to this many people are left out one at a time; more are left out in as many folds."""


@dataclass(frozen=True)
class OperatingPoint:
    stranger_rate: float
    """The setting."""
    missed: Rate | None
    """Enrolled people's visits that did not get their own name."""
    misnamed: Rate | None
    """Enrolled people's visits that got another's name."""
    strangers_named: Rate | None


@dataclass(frozen=True)
class Door:
    chosen: OperatingPoint
    curve: list[OperatingPoint]


@dataclass(frozen=True)
class Trial:
    """A visit, weighed once. Only the threshold depends on the setting."""

    person: str
    looks: int
    nominee: str | None = None
    """Whom the loosest setting names."""
    score: float = 0.0

    def named(self, stranger_rate: float) -> str | None:
        return self.nominee if self.score >= threshold(self.looks, stranger_rate) else None


def door(method: Method, plan: Plan, stranger_rate: float, progress: Progress) -> Door:
    looks = looks_of(plan.known.looks, method)
    known = trials(method, looks, progress(plan.known.visits, f"{method.name}: visits"))
    strangers = _as_strangers(method, plan.strangers, progress)
    curve = [_at(setting, known, strangers) for setting in SETTINGS]
    return Door(_at(stranger_rate, known, strangers), curve)


def trials(method: Method, looks: Sequence[Look], visits: Iterable[Group]) -> list[Trial]:
    recogniser = Recogniser(method, looks, stranger_rate=1)
    return [_trial(visit, recogniser, len(looks)) for visit in visits]


def _as_strangers(method: Method, split: Split, progress: Progress) -> list[Trial]:
    """A visit that shows no face, or meets an empty gallery, could not fail, and so is not counted."""
    looks, visits = looks_of(split.looks, method), [visit for visit in split.visits if sightings(visit)]
    people = list(dict.fromkeys(visit[0].person for visit in visits))
    rounds = [set(people[first::MOST_ROUNDS]) for first in range(min(MOST_ROUNDS, len(people)))]
    found = []
    for left_out in progress(rounds, f"{method.name}: strangers"):
        if others := [look for look in looks if look.person not in left_out]:
            found += trials(method, others, [visit for visit in visits if visit[0].person in left_out])
    return found


def _trial(visit: Group, recogniser: Recogniser, looks: int) -> Trial:
    person, seen = visit[0].person, sightings(visit)
    if not seen or _is_spoof(visit, recogniser.method):
        return Trial(person, looks)
    verdict = recogniser.weigh(VisitEvidence(*seen))
    nominee = None if verdict.doubt else verdict.candidates[0].person
    return Trial(person, looks, nominee, sum(verdict.evidence.values()))


def _is_spoof(visit: Group, method: Method) -> bool:
    """The gate's refusals can outvote the faces, whoever is enrolled."""
    refusals = [sample.refusal for sample in visit if sample.refusal]
    if not refusals:
        return False
    return judge_stills([*sightings(visit), *refusals], Recogniser(method, [])).outcome is Outcome.SPOOF


def _at(setting: float, known: Sequence[Trial], strangers: Sequence[Trial]) -> OperatingPoint:
    answers = [(trial.person, trial.named(setting)) for trial in known]
    return OperatingPoint(
        setting,
        rate((person, named != person) for person, named in answers),
        rate((person, named not in (None, person)) for person, named in answers),
        rate((trial.person, trial.named(setting) is not None) for trial in strangers),
    )
