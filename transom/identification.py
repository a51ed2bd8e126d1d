"""Who is in some frames, by the gallery as it is at that moment."""

from dataclasses import dataclass
from pathlib import Path

from transom.detection import nearest_heads
from transom.frames import Frames
from transom_agent.sources.options import DEFAULT_OPTIONS, ReadOptions
from transom_protocol.progress import Progress, unreported
from transom_server.recognition.evidence.decision import Decision, Outcome
from transom_server.recognition.evidence.methods import DEFAULT_METHOD, method_named
from transom_server.recognition.evidence.naming import judge_stills
from transom_server.recognition.evidence.recogniser import DEFAULT_STRANGER_RATE, Recogniser
from transom_server.recognition.evidence.recogniser_cache import RecogniserCache
from transom_server.recognition.pictures.weights import model_folder
from transom_server.storage.gallery import Gallery


@dataclass(frozen=True)
class Identification:
    outcome: Outcome
    person: str | None
    """The name, if recognised."""
    reason: str | None
    """Why no one was named."""
    candidates: tuple[tuple[str, float], ...]
    """Names and scores, best first."""


@dataclass(frozen=True)
class VisitOutcome(Identification):
    time_s: float
    """Of the last frame that the outcome rests on."""


@dataclass(frozen=True)
class Verification(Identification):
    """True only if the face is that person's."""

    def __bool__(self) -> bool:
        return self.outcome is Outcome.RECOGNIZED


class Identifier:
    """Follows the gallery: each answer heeds every enrolment, erasure and expiry so far, by any process."""

    def __init__(
        self,
        gallery: Gallery,
        method: str | None = None,
        stranger_rate: float | None = None,
        progress: Progress = unreported,
        colour_model: Path | None = None,
    ) -> None:
        self._gallery, self._progress = gallery, progress
        chosen = method_named(method or DEFAULT_METHOD, model_folder(gallery.folder, colour_model))
        rate = stranger_rate or DEFAULT_STRANGER_RATE
        self._recognisers = RecogniserCache(gallery, chosen, rate, on_change=lambda _: None)
        self._recognisers.refresh(progress)

    def identify(self, frames: Frames, options: ReadOptions = DEFAULT_OPTIONS) -> Identification:
        """The frames are one visit by one person, whose face is the nearest in each."""
        return named(self._gallery, judge_stills(nearest_heads(frames, options), self.recogniser()))

    def recogniser(self) -> Recogniser:
        """With every change so far."""
        self._recognisers.refresh(self._progress)
        return self._recognisers.recogniser


def named(gallery: Gallery, decision: Decision) -> Identification:
    """Names are looked up last, since a long recording leaves time for an erasure."""
    names = gallery.people.names([each.person for each in decision.candidates])
    candidates = tuple(
        (names[each.person], each.score) for each in decision.candidates if each.person in names
    )
    if decision.person and decision.person not in names:
        return Identification(Outcome.UNKNOWN, None, "no_match", candidates)
    return Identification(
        decision.outcome, decision.person and names[decision.person], decision.reason, candidates
    )
