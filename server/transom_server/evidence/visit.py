"""The vote: a track's crops in, each visit's one decision out. Pure; time is an argument."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from transom_server.evidence.decision import Decision, Outcome, Step
from transom_server.evidence.methods import SHAPE
from transom_server.evidence.recogniser import Recogniser
from transom_server.evidence.visit_evidence import Observation, VisitEvidence
from transom_server.gate.face import Face, Reason, Refusal

LEAST_FACES = 3
"""Before a live visit is named. One frame is never a walk up to a door."""
SETTLED_FACES = 45
"""Evidence has saturated by then, so a few crops a second are enough to notice a better view."""
SAME_FACE = 0.0
ANOTHER_FACE = -8.0
"""Log-likelihood ratios of the frames held back, together, against the visit so far."""
LONGEST_DOUBT = 9
"""Frames held back. If so many leave it open whose they are, the oldest joins the visit."""
LONGEST_TRAIL = 120


class Visit:
    """One track. If its face changes, the visit ends and another begins in its place."""

    def __init__(self) -> None:
        self._begin(flat=0)

    def _begin(self, *observations: Observation, flat: int) -> None:
        self._evidence = VisitEvidence(*observations) if observations else None
        self._odd: list[Observation] = []
        self._refusals = +Counter({Reason.FLAT: flat})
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
        else:
            self._odd.append(observation)
            sameness = SHAPE.sameness(self._evidence.shape, SHAPE.pool([odd.shape for odd in self._odd]))
            if sameness < SAME_FACE:
                return self._hold_back(sameness, self._evidence, recogniser)
            while self._odd:
                self._evidence.add(self._odd.pop(0))
        return None if self._named else self._vote(time_s - self._started_s, recogniser)

    def close(self, recogniser: Recogniser) -> Decision | None:
        """The outcome of the visit that is still open, unless its name has been announced."""
        if self._named:
            return None
        decision = _decide(self._evidence, self._refusals, recogniser, least_faces=LEAST_FACES)
        return replace(decision, trail=tuple(self._trail)) if decision.threshold is not None else decision

    def _vote(self, elapsed_s: float, recogniser: Recogniser) -> Decision | None:
        decision = _decide(self._evidence, self._refusals, recogniser, least_faces=LEAST_FACES, final=False)
        if decision.evidence:
            self._trail[LONGEST_TRAIL - 1 :] = [Step(elapsed_s, decision.evidence)]
        self._named = decision.person is not None
        return replace(decision, trail=tuple(self._trail)) if self._named else None

    def _hold_back(self, sameness: float, evidence: VisitEvidence, recogniser: Recogniser) -> Decision | None:
        """Odd frames wait until the next ones show whether they were noise or somebody else."""
        if sameness > ANOTHER_FACE or len(self._odd) < LEAST_FACES:
            if len(self._odd) > LONGEST_DOUBT:
                evidence.add(self._odd.pop(0))
            return None
        # A poor frame or two at the start of a track were no visit of their own.
        ended = self.close(recogniser) if evidence.faces >= LEAST_FACES else None
        # A picture that now and then passes for a face seldom passes for the same one.
        self._begin(*self._odd, flat=_flat_lead(evidence, self._refusals))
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
    return _decide(evidence, refusals, recogniser, least_faces=1)


def _decide(
    visit: VisitEvidence | None,
    refusals: Counter[Reason],
    recogniser: Recogniser,
    *,
    least_faces: int,
    final: bool = True,
) -> Decision:
    """The naming rule, for live visits, files and evaluations alike."""
    faces = visit.faces if visit else 0
    if _flat_lead(visit, refusals) > 0:
        return Decision(Outcome.SPOOF, reason=Reason.FLAT.value, faces=faces)
    if visit is None:
        commonest = refusals.most_common(1)[0][0].value if refusals else "not_seen"
        return Decision(Outcome.NO_FACE, reason=commonest)
    candidates, evidence, doubt = recogniser.weigh(visit, thorough=final)
    doubt = doubt or ("too_brief" if faces < least_faces else None)
    outcome, person = (Outcome.UNKNOWN, None) if doubt else (Outcome.RECOGNIZED, candidates[0].person)
    return Decision(outcome, person, doubt, candidates, recogniser.threshold, faces, evidence=evidence)


def _flat_lead(evidence: VisitEvidence | None, refusals: Counter[Reason]) -> int:
    """How many more of the crops in range were flat than were not.

    Long hair seen from behind can pass for a sheet in a few frames; a picture does in most.
    """
    in_range = refusals.total() - refusals[Reason.TOO_FAR] - refusals[Reason.TOO_CLOSE]
    return 2 * refusals[Reason.FLAT] - in_range - (evidence.faces if evidence else 0)
