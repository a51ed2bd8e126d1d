"""The vote: a track's crops in, each visit's one decision out. Pure; time is an argument."""

from collections import Counter
from collections.abc import Iterable

from transom_server.evidence.decision import Decision, Outcome, Step
from transom_server.evidence.methods import SHAPE
from transom_server.evidence.recogniser import Recogniser, Verdict
from transom_server.evidence.sitting import Sighting, Sitting
from transom_server.gate.face import Face, Reason, Refusal

LEAST_FACES = 3
"""Before a live visit is named. One frame is never a walk up to a door."""
SETTLED_FACES = 45
"""Evidence has saturated by then, so a few crops a second are enough to notice a better view."""
ODD_FRAME = 0.0
ANOTHER_FACE = -8.0
"""Log-likelihood ratios against the visit so far: of one frame, and of a run of odd ones together."""
ODD_RUN = 3
LONGEST_TRAIL = 120


class Visit:
    """One track. If its face changes, the visit ends and another begins in its place."""

    def __init__(self) -> None:
        self._begin()

    def _begin(self, *sightings: Sighting) -> None:
        self._sitting = Sitting(*sightings) if sightings else None
        self._odd: list[Sighting] = []
        self._refusals: Counter[Reason] = Counter()
        self._trail: list[Step] = []
        self._started_s: float | None = None
        self._named = False

    @property
    def decided(self) -> bool:
        """Whether a few crops a second will do."""
        sitting = self._sitting
        settled = sitting is not None and sitting.faces >= SETTLED_FACES and not sitting.is_learning
        return (self._named or settled) and not self._odd

    def observe(
        self, admitted: Face | Sighting | Refusal, time_s: float, recogniser: Recogniser
    ) -> Decision | None:
        """The decision that this crop brings about, if any."""
        if self._started_s is None:
            self._started_s = time_s
        if isinstance(admitted, Refusal):
            self._refusals[admitted.reason] += 1
            return None

        sighting = Sighting.of(admitted)
        if self._sitting is None:
            self._sitting = Sitting(sighting)
        elif SHAPE.sameness(self._sitting.shape, sighting.shape) > ODD_FRAME:
            for same in (*self._odd, sighting):
                self._sitting.add(same)
            self._odd = []
        else:
            return self._set_aside(sighting, self._sitting, recogniser)
        return None if self._named else self._vote(self._sitting, time_s - self._started_s, recogniser)

    def close(self, recogniser: Recogniser) -> Decision | None:
        """The outcome of the visit that is still open, unless its name has been announced."""
        if self._named:
            return None
        verdict = recogniser.weigh(self._sitting) if self._sitting else None
        if self._sitting and verdict and not verdict.doubt and self._sitting.faces < LEAST_FACES:
            verdict = Verdict(verdict.candidates, verdict.evidence, "too_brief")
        return _decision(self._sitting, verdict, self._refusals, recogniser, self._trail)

    def _vote(self, sitting: Sitting, elapsed_s: float, recogniser: Recogniser) -> Decision | None:
        verdict = recogniser.weigh(sitting, thorough=False)
        if verdict.evidence:
            self._trail[LONGEST_TRAIL - 1 :] = [Step(elapsed_s, verdict.evidence)]
        if verdict.doubt or sitting.faces < LEAST_FACES or _mostly_flat(sitting, self._refusals):
            return None
        self._named = True
        return _decision(sitting, verdict, self._refusals, recogniser, self._trail)

    def _set_aside(self, sighting: Sighting, sitting: Sitting, recogniser: Recogniser) -> Decision | None:
        """Hold an odd frame back until the next ones show whether it was noise or somebody else."""
        self._odd.append(sighting)
        if len(self._odd) < ODD_RUN:
            return None
        if SHAPE.sameness(sitting.shape, SHAPE.pool([odd.shape for odd in self._odd])) > ANOTHER_FACE:
            sitting.add(self._odd.pop(0))
            return None
        # A poor frame or two at the start of a track were no visit of their own.
        ended = self.close(recogniser) if sitting.faces >= LEAST_FACES else None
        self._begin(*self._odd)
        return ended


def judge_stills(admitted: Iterable[Face | Sighting | Refusal], recogniser: Recogniser) -> Decision:
    """One person's visit, from frames with no order or timing."""
    sitting, refusals = None, Counter[Reason]()
    for one in admitted:
        if isinstance(one, Refusal):
            refusals[one.reason] += 1
        elif sitting is None:
            sitting = Sitting(Sighting.of(one))
        else:
            sitting.add(Sighting.of(one))
    return _decision(sitting, recogniser.weigh(sitting) if sitting else None, refusals, recogniser, [])


def _decision(
    sitting: Sitting | None,
    verdict: Verdict | None,
    refusals: Counter[Reason],
    recogniser: Recogniser,
    trail: list[Step],
) -> Decision:
    if _mostly_flat(sitting, refusals):
        return Decision(Outcome.SPOOF, reason=Reason.FLAT.value, faces=sitting.faces if sitting else 0)
    if sitting is None or verdict is None:
        return Decision(
            Outcome.NO_FACE, reason=refusals.most_common(1)[0][0].value if refusals else "not_seen"
        )
    outcome = Outcome.UNKNOWN if verdict.doubt else Outcome.RECOGNIZED
    person = None if verdict.doubt else verdict.candidates[0].person
    return Decision(
        outcome, person, verdict.doubt, verdict.candidates, recogniser.threshold, sitting.faces, tuple(trail)
    )


def _mostly_flat(sitting: Sitting | None, refusals: Counter[Reason]) -> bool:
    """Long hair seen from behind can pass for a sheet in a few frames; a picture does in most."""
    in_range = refusals.total() - refusals[Reason.TOO_FAR] - refusals[Reason.TOO_CLOSE]
    return 2 * refusals[Reason.FLAT] > in_range + (sitting.faces if sitting else 0)
