"""The vote: a track's crops in, each visit's one decision out. Pure; time is an argument."""

from collections import Counter
from collections.abc import Iterable

from transom_server.evidence.decision import Decision, Outcome, Step
from transom_server.evidence.methods import SHAPE
from transom_server.evidence.recogniser import Assessment, Recogniser
from transom_server.evidence.visit_evidence import Observation, VisitEvidence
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

    def _begin(self, *observations: Observation) -> None:
        self._evidence = VisitEvidence(*observations) if observations else None
        self._odd: list[Observation] = []
        self._refusals: Counter[Reason] = Counter()
        self._trail: list[Step] = []
        self._started_s: float | None = None
        self._named = False

    @property
    def decided(self) -> bool:
        """Whether a few crops a second will do."""
        evidence = self._evidence
        settled = evidence is not None and evidence.faces >= SETTLED_FACES and not evidence.is_learning
        return (self._named or settled) and not self._odd

    def observe(
        self, admitted: Face | Observation | Refusal, time_s: float, recogniser: Recogniser
    ) -> Decision | None:
        """The decision that this crop brings about, if any."""
        if self._started_s is None:
            self._started_s = time_s
        if isinstance(admitted, Refusal):
            self._refusals[admitted.reason] += 1
            return None

        observation = Observation.of(admitted)
        if self._evidence is None:
            self._evidence = VisitEvidence(observation)
        elif SHAPE.sameness(self._evidence.shape, observation.shape) > ODD_FRAME:
            for same in (*self._odd, observation):
                self._evidence.add(same)
            self._odd = []
        else:
            return self._set_aside(observation, self._evidence, recogniser)
        return None if self._named else self._vote(self._evidence, time_s - self._started_s, recogniser)

    def close(self, recogniser: Recogniser) -> Decision | None:
        """The outcome of the visit that is still open, unless its name has been announced."""
        if self._named:
            return None
        assessment = recogniser.weigh(self._evidence) if self._evidence else None
        if self._evidence and assessment and not assessment.doubt and self._evidence.faces < LEAST_FACES:
            assessment = Assessment(assessment.candidates, assessment.evidence, "too_brief")
        return _decision(self._evidence, assessment, self._refusals, recogniser, self._trail)

    def _vote(self, evidence: VisitEvidence, elapsed_s: float, recogniser: Recogniser) -> Decision | None:
        assessment = recogniser.weigh(evidence, thorough=False)
        if assessment.evidence:
            self._trail[LONGEST_TRAIL - 1 :] = [Step(elapsed_s, assessment.evidence)]
        if assessment.doubt or evidence.faces < LEAST_FACES or _mostly_flat(evidence, self._refusals):
            return None
        self._named = True
        return _decision(evidence, assessment, self._refusals, recogniser, self._trail)

    def _set_aside(
        self, observation: Observation, evidence: VisitEvidence, recogniser: Recogniser
    ) -> Decision | None:
        """Hold an odd frame back until the next ones show whether it was noise or somebody else."""
        self._odd.append(observation)
        if len(self._odd) < ODD_RUN:
            return None
        if SHAPE.sameness(evidence.shape, SHAPE.pool([odd.shape for odd in self._odd])) > ANOTHER_FACE:
            evidence.add(self._odd.pop(0))
            return None
        # A poor frame or two at the start of a track were no visit of their own.
        ended = self.close(recogniser) if evidence.faces >= LEAST_FACES else None
        self._begin(*self._odd)
        return ended


def judge_stills(admitted: Iterable[Face | Observation | Refusal], recogniser: Recogniser) -> Decision:
    """One person's visit, from frames with no order or timing."""
    evidence, refusals = None, Counter[Reason]()
    for one in admitted:
        if isinstance(one, Refusal):
            refusals[one.reason] += 1
        elif evidence is None:
            evidence = VisitEvidence(Observation.of(one))
        else:
            evidence.add(Observation.of(one))
    return _decision(evidence, recogniser.weigh(evidence) if evidence else None, refusals, recogniser, [])


def _decision(
    evidence: VisitEvidence | None,
    assessment: Assessment | None,
    refusals: Counter[Reason],
    recogniser: Recogniser,
    trail: list[Step],
) -> Decision:
    if _mostly_flat(evidence, refusals):
        return Decision(Outcome.SPOOF, reason=Reason.FLAT.value, faces=evidence.faces if evidence else 0)
    if evidence is None or assessment is None:
        return Decision(
            Outcome.NO_FACE, reason=refusals.most_common(1)[0][0].value if refusals else "not_seen"
        )
    outcome = Outcome.UNKNOWN if assessment.doubt else Outcome.RECOGNIZED
    person = None if assessment.doubt else assessment.candidates[0].person
    return Decision(
        outcome,
        person,
        assessment.doubt,
        assessment.candidates,
        recogniser.threshold,
        evidence.faces,
        tuple(trail),
    )


def _mostly_flat(evidence: VisitEvidence | None, refusals: Counter[Reason]) -> bool:
    """Long hair seen from behind can pass for a sheet in a few frames; a picture does in most."""
    in_range = refusals.total() - refusals[Reason.TOO_FAR] - refusals[Reason.TOO_CLOSE]
    return 2 * refusals[Reason.FLAT] > in_range + (evidence.faces if evidence else 0)
