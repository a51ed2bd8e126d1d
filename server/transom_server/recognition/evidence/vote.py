"""When one person's visit gets its outcome: a name as soon as it may, and `unknown` while they are there."""

from collections import Counter
from dataclasses import dataclass, field, replace
from math import inf

from transom_server.recognition.evidence.decision import Decision, Outcome, Step
from transom_server.recognition.evidence.naming import decide
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit_evidence import LEAST_FACES, VisitEvidence
from transom_server.recognition.gate.face import Reason

LONGEST_TRAIL = 120
SOONEST_UNKNOWN_S, LATEST_UNKNOWN_S = 1.0, 2.5
"""From a visit's first face. Between the two, `unknown` needs the best match to be `FAR_FROM_A_NAME`."""
FAR_FROM_A_NAME = 16.0
"""In nats under the threshold. Most strangers are further, and a resident's first frames seldom are."""


@dataclass
class Vote:
    evidence: VisitEvidence | None = None
    refusals: Counter[Reason] = field(default_factory=Counter)
    started_s: float | None = None
    announced: Decision | None = None
    shortfall: float = 0.0
    """How far the last count's evidence was under the threshold, in nats."""
    _first_face_s: float | None = None
    _trail: list[Step] = field(default_factory=list)

    def decide(self, recogniser: Recogniser, *, final: bool = True) -> Decision:
        return decide(self.evidence, self.refusals, recogniser, least_faces=LEAST_FACES, final=final)

    def count(self, time_s: float, recogniser: Recogniser) -> Decision | None:
        """What to announce after a face. A name can follow an `unknown`, as a visit of its own."""
        assert self.started_s is not None
        if self._first_face_s is None:
            self._first_face_s = time_s
        decision = self.decide(recogniser, final=False)
        is_unknown = not self.announced and _is_conclusive(decision, time_s - self._first_face_s)
        if is_unknown:  # The slower experts have their say first.
            decision = self.decide(recogniser)
        if decision.evidence:
            self.shortfall = recogniser.threshold - sum(decision.evidence.values())
            self._trail[LONGEST_TRAIL - 1 :] = [Step(time_s - self.started_s, decision.evidence)]
        if not (decision.person or is_unknown):
            return None
        self.announced = replace(decision, trail=tuple(self._trail))
        return self.announced

    def close(self, recogniser: Recogniser) -> Decision | None:
        """The outcome, unless it is the `unknown` that was announced."""
        decision = self.decide(recogniser)
        if self.announced and decision.outcome is Outcome.UNKNOWN:
            return None
        return replace(decision, trail=tuple(self._trail)) if decision.threshold is not None else decision


def _is_conclusive(decision: Decision, seen_for_s: float) -> bool:
    if decision.outcome is not Outcome.UNKNOWN or decision.faces < LEAST_FACES:
        return False
    best = decision.candidates[0].score if decision.candidates else -inf
    is_far = best < (decision.threshold or 0) - FAR_FROM_A_NAME
    return seen_for_s >= (SOONEST_UNKNOWN_S if is_far else LATEST_UNKNOWN_S)
