"""The vote: a track's crops in, each visit's one decision out. Pure; time is an argument."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import replace
from math import inf, log

import numpy as np

from transom_server.evidence.decision import Decision, Outcome, Step
from transom_server.evidence.methods import SHAPE
from transom_server.evidence.recogniser import Recogniser
from transom_server.evidence.visit_evidence import FRONT, Observation, VisitEvidence
from transom_server.experts.shape import traits_known
from transom_server.gate.face import Face, Reason, Refusal

LEAST_FACES = 3
"""Before a live visit is named. One frame is never a walk up to a door."""
COARSE_TRAITS, EARLY_RESERVE = (25, 32), (3.0, 0.0)
"""Nats beyond the threshold that a name needs while the visit goes on, by how many traits are known so far.
The first far frames can make a stranger look like someone, and the nearer ones would show otherwise."""
SETTLED_FACES = 45
"""Evidence has saturated by then, so a few crops a second are enough to notice a better view."""
SAME_FACE, COARSE_MATCH = 0.35, 12.0
"""Frames are held back until they match the visit by this share of what a perfect match would score, beyond
what coarse frames can. Merely being likelier than a stranger's is not enough: a look-alike's often are."""
ANOTHER_FACE = -8.0
"""The log-likelihood ratio at which a few frames held back are someone else's."""
LONGEST_DOUBT = 8
"""Once more are held back, they are someone else's if they match by under half of what was needed."""
LONGEST_TRAIL = 120
SOONEST_UNKNOWN_S, LATEST_UNKNOWN_S = 1.0, 2.5
"""From a visit's first face. Between the two, `unknown` needs the best match to be `FAR_FROM_A_NAME`."""
FAR_FROM_A_NAME = log(100_000)
"""Under the threshold. At the default stranger rate, that is odds of 100 to 1 against being enrolled."""
IN_VIEW_S = 1.5
"""A verification needs `LEAST_FACES` within this long. Three crops a second are enough for that."""


class Visit:
    """One track. If its face changes, the visit ends and another begins in its place."""

    def __init__(self) -> None:
        self._faces_s = deque[float](maxlen=LEAST_FACES)
        self._last_refusal: Reason | None = None
        self._begin(flat=0)

    def _begin(self, *observations: Observation, flat: int) -> None:
        self._evidence = VisitEvidence(*observations) if observations else None
        self._odd: list[Observation] = []
        self._refusals = +Counter({Reason.FLAT: flat})
        self._trail: list[Step] = []
        self._started_s: float | None = None
        self._first_face_s: float | None = None
        self._announced: Decision | None = None
        self._verified: str | None = None

    @property
    def person(self) -> str | None:
        """Who has been named, or else verified."""
        return (self._announced and self._announced.person) or self._verified

    @property
    def is_verified(self) -> bool:
        return self._verified is not None

    @property
    def shows_the_visitor(self) -> bool:
        """Whether the last crop was a face that is taken for theirs, or else the best that there is."""
        return not self._odd and not (self._last_refusal and self._evidence)

    def is_about(self, decision: Decision) -> bool:
        """Whether that is the last word on whoever is there now, and not on someone before them."""
        return decision is self._announced

    @property
    def decided(self) -> bool:
        """Whether a few crops a second will do."""
        evidence = self._evidence
        has_enough = evidence and (self._announced or evidence.faces >= SETTLED_FACES)
        settled = bool(evidence and has_enough and not evidence.is_learning)
        return (bool(self.person) or settled) and not self._odd

    def observe(
        self, admitted: Face | Observation | Refusal, time_s: float, recogniser: Recogniser
    ) -> Decision | None:
        """The decision that this crop brings about, if any."""
        if self._started_s is None:
            self._started_s = time_s
        if isinstance(admitted, Refusal):
            self._refusals[admitted.reason] += 1
            self._last_refusal = admitted.reason
            return None

        self._last_refusal = None
        self._faces_s.append(time_s)
        if self._first_face_s is None:
            self._first_face_s = time_s
        observation = Observation.of(admitted)
        if self._evidence is None:
            self._evidence = VisitEvidence(observation)
        else:
            self._odd.append(observation)
            held = SHAPE.pool([odd.shape for odd in self._odd])
            sameness, perfect = SHAPE.sameness_and_best(self._evidence.shape, held)
            is_young = not self.person and self._evidence.faces < LONGEST_DOUBT  # It needs every frame.
            needed = 0 if is_young else SAME_FACE * (perfect - COARSE_MATCH)
            if sameness < needed:
                return self._hold_back(sameness, needed, self._evidence, recogniser)
            while self._odd:
                self._evidence.add(self._odd.pop(0))
        if self.person:
            return None
        return self._vote(time_s - self._started_s, time_s - self._first_face_s, recogniser)

    def close(self, recogniser: Recogniser) -> Decision | None:
        """The outcome of the visit that is still open, unless it has been announced."""
        if self.person:
            return None
        decision = _decide(self._evidence, self._refusals, recogniser, least_faces=LEAST_FACES)
        if self._announced and decision.outcome is Outcome.UNKNOWN:
            return None
        return replace(decision, trail=tuple(self._trail)) if decision.threshold is not None else decision

    def verify(self, person: str, recogniser: Recogniser) -> Decision:
        """Is the last crop this person's face? No one else in the gallery plays a part.

        The whole visit must reach their threshold, and its newest faces must be theirs by themselves.
        So nothing that was seen earlier can vouch for a picture or another face that is there now.
        """
        theirs = recogniser.narrowed_to(person)
        decision = _decide(self._evidence, self._refusals, theirs, least_faces=LEAST_FACES, final=False)
        if self._evidence is None or decision.outcome is Outcome.SPOOF:
            return decision
        if self._last_refusal or self._odd or self._faces_s[-1] - self._faces_s[0] > IN_VIEW_S:
            return Decision(
                Outcome.NO_FACE, reason=self._last_refusal.value if self._last_refusal else "not_seen"
            )
        if decision.person and not theirs.bears_out(list(self._evidence.recent)[-LEAST_FACES:]):
            return replace(decision, outcome=Outcome.UNKNOWN, person=None, reason="frames_disagree")
        return decision

    def note_verified(self, person: str) -> None:
        """That stands for the visit's outcome: a badge's holder is not called unknown afterwards."""
        self._verified = person

    def _vote(self, elapsed_s: float, seen_for_s: float, recogniser: Recogniser) -> Decision | None:
        """A name can follow an `unknown`, as a visit of its own."""
        decision = _decide(self._evidence, self._refusals, recogniser, least_faces=LEAST_FACES, final=False)
        is_unknown = not self._announced and _is_conclusive(decision, seen_for_s)
        if is_unknown:  # The slower experts have their say first.
            decision = _decide(self._evidence, self._refusals, recogniser, least_faces=LEAST_FACES)
        if decision.evidence:
            self._trail[LONGEST_TRAIL - 1 :] = [Step(elapsed_s, decision.evidence)]
        if not (decision.person or is_unknown):
            return None
        self._announced = replace(decision, trail=tuple(self._trail))
        return self._announced

    def _hold_back(
        self, sameness: float, needed: float, evidence: VisitEvidence, recogniser: Recogniser
    ) -> Decision | None:
        """Odd frames wait until the next ones show whether they were noise or somebody else."""
        limit = needed / 2 if len(self._odd) > LONGEST_DOUBT else ANOTHER_FACE
        if len(self._odd) < LEAST_FACES or sameness > limit:
            if len(self._odd) > min(LONGEST_DOUBT, evidence.faces + 1):
                evidence.add(self._odd.pop(0))
            return None
        # One real face can look like two from two sides, so only a like view shows a second person.
        is_second = any(evidence.has_view_like(odd.face.towards_camera) for odd in self._odd)
        if not is_second and (self.person or self._announced or evidence.has_view_like(FRONT)):
            del self._odd[:-LONGEST_DOUBT]
            return None
        # A poor frame or two at the start of a track, or a face turned aside, were no visit of their own.
        ended = self.close(recogniser) if is_second and evidence.faces >= LEAST_FACES else None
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
    if not doubt:
        reserve = 0 if final else np.interp(traits_known(visit.shape), COARSE_TRAITS, EARLY_RESERVE)
        if faces < least_faces or sum(evidence.values()) < recogniser.threshold + reserve:
            doubt = "too_brief"
    outcome, person = (Outcome.UNKNOWN, None) if doubt else (Outcome.RECOGNIZED, candidates[0].person)
    return Decision(outcome, person, doubt, candidates, recogniser.threshold, faces, evidence=evidence)


def _is_conclusive(decision: Decision, seen_for_s: float) -> bool:
    """Whether to announce `unknown` while the visitor is still there."""
    if decision.outcome is not Outcome.UNKNOWN or decision.faces < LEAST_FACES:
        return False
    best = decision.candidates[0].score if decision.candidates else -inf
    is_far = best < (decision.threshold or 0) - FAR_FROM_A_NAME
    return seen_for_s >= (SOONEST_UNKNOWN_S if is_far else LATEST_UNKNOWN_S)


def _flat_lead(evidence: VisitEvidence | None, refusals: Counter[Reason]) -> int:
    """How many more of the crops in range were flat than were not.

    Long hair seen from behind can pass for a sheet in a few frames; a picture does in most.
    """
    in_range = refusals.total() - refusals[Reason.TOO_FAR] - refusals[Reason.TOO_CLOSE]
    return 2 * refusals[Reason.FLAT] - in_range - (evidence.faces if evidence else 0)
