"""A track's crops in, each visit's one decision out. Pure; time is an argument."""

from collections import Counter, deque
from dataclasses import replace

from transom_protocol.arrays import Floats
from transom_server.recognition.evidence.continuity import Continuity, HeldFrames
from transom_server.recognition.evidence.decision import Decision, Outcome
from transom_server.recognition.evidence.naming import flat_lead
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit_evidence import LEAST_FACES, Observation, VisitEvidence
from transom_server.recognition.evidence.vote import Vote
from transom_server.recognition.gate.face import Face, Reason, Refusal

SETTLED_FACES = 45
"""Evidence has saturated by then, so a few crops a second are enough to notice a better view."""
IN_VIEW_S = 1.5
"""A verification needs `LEAST_FACES` within this long. Three crops a second are enough for that."""
NEAR_A_NAME, NATS_PER_S, FAR_APART_S = 8.0, 50.0, 0.15
"""Further short of the threshold than the first, crops may come a second further apart for so many nats, up
to the last. Evidence grows mainly as a face comes closer, and neighbouring frames say much the same."""


class Visit:
    """One track. If its face changes, the visit ends and another begins in its place."""

    def __init__(self) -> None:
        self._vote, self._held = Vote(), HeldFrames()
        self._verified: str | None = None
        self._faces_s = deque[float](maxlen=LEAST_FACES)
        self._last_refusal: Reason | None = None

    @property
    def person(self) -> str | None:
        """Who has been named, or else verified."""
        return (self._vote.announced and self._vote.announced.person) or self._verified

    @property
    def is_verified(self) -> bool:
        return self._verified is not None

    @property
    def shows_the_visitor(self) -> bool:
        """Whether the last crop was a face that is taken for theirs, or else the best that there is."""
        return not self._held.frames and not (self._last_refusal and self._vote.evidence)

    @property
    def announced(self) -> Decision | None:
        """The last word on whoever is there now."""
        return self._vote.announced

    @property
    def decided(self) -> bool:
        """Whether a few crops a second will do."""
        evidence = self._vote.evidence
        has_enough = evidence and (self._vote.announced or evidence.faces >= SETTLED_FACES)
        settled = bool(evidence and has_enough and not evidence.is_learning)
        return (bool(self.person) or settled) and not self._held.frames

    @property
    def apart_s(self) -> float:
        """How far apart crops may come without delaying a name. A new or doubtful face needs every one."""
        evidence = self._vote.evidence
        if not evidence or evidence.faces < LEAST_FACES or self._held.frames:
            return 0.0
        return min(max(self._vote.shortfall - NEAR_A_NAME, 0) / NATS_PER_S, FAR_APART_S)

    def observe(
        self, admitted: Face | Observation | Refusal, time_s: float, recogniser: Recogniser
    ) -> Decision | None:
        """The decision that this crop brings about, if any."""
        vote = self._vote
        if vote.started_s is None:
            vote.started_s = time_s
        self._last_refusal = admitted.reason if isinstance(admitted, Refusal) else None
        if isinstance(admitted, Refusal):
            vote.refusals[admitted.reason] += 1
            return None

        self._faces_s.append(time_s)
        if vote.evidence is None:
            vote.evidence = VisitEvidence(Observation.of(admitted))
        else:
            is_named, seen = bool(self.person), Observation.of(admitted)
            continuity = self._held.offer(
                seen, vote.evidence, is_named=is_named, has_outcome=is_named or bool(vote.announced)
            )
            if continuity is Continuity.IN_DOUBT:
                return None
            if continuity is not Continuity.SAME_FACE:
                return self._begin_again(continuity, recogniser)
        return None if self.person else vote.count(time_s, recogniser)

    def close(self, recogniser: Recogniser) -> Decision | None:
        """The outcome of the visit that is still open, unless it has been announced."""
        return None if self.person else self._vote.close(recogniser)

    def as_stranger(self, recogniser: Recogniser) -> Floats | None:
        """If the visitor is known, what all of their frames score with other people's looks."""
        evidence = self._vote.evidence
        return recogniser.as_stranger(evidence.shape, self.person) if evidence and self.person else None

    def verify(self, person: str, recogniser: Recogniser) -> Decision:
        """Is the last crop this person's face? No one else in the gallery plays a part.

        The whole visit must reach their threshold, and its newest faces must be theirs by themselves.
        So nothing that was seen earlier can vouch for a picture or another face that is there now.
        """
        theirs, evidence = recogniser.narrowed_to(person), self._vote.evidence
        decision = self._vote.decide(theirs, final=False)
        if evidence is None or decision.outcome is Outcome.SPOOF:
            return decision
        if self._last_refusal or self._held.frames or self._faces_s[-1] - self._faces_s[0] > IN_VIEW_S:
            return Decision(
                Outcome.NO_FACE, reason=self._last_refusal.value if self._last_refusal else "not_seen"
            )
        if decision.person and not theirs.bears_out(list(evidence.recent)[-LEAST_FACES:]):
            return replace(decision, outcome=Outcome.UNKNOWN, person=None, reason="frames_disagree")
        return decision

    def note_verified(self, person: str) -> None:
        """That stands for the visit's outcome: a badge's holder is not called unknown afterwards."""
        self._verified = person

    def _begin_again(self, continuity: Continuity, recogniser: Recogniser) -> Decision | None:
        """With the frames held back. It returns the outcome of the visit before them, if that was one."""
        ended = self.close(recogniser) if continuity is Continuity.SECOND_PERSON else None
        # A picture that now and then passes for a face seldom passes for the same one.
        flat = +Counter({Reason.FLAT: flat_lead(self._vote.evidence, self._vote.refusals)})
        self._vote = Vote(VisitEvidence(*self._held.frames), flat)
        self._held, self._verified = HeldFrames(), None
        return ended
