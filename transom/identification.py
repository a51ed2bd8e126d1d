"""Who is in a file: `transom identify`, for Python programs too."""

from dataclasses import dataclass
from pathlib import Path

from transom.faces import Detector, nearest_of
from transom_agent.sources.options import DEFAULT_OPTIONS, ReadOptions
from transom_protocol.errors import UsageError
from transom_protocol.progress import Progress, unreported
from transom_server.evidence.decision import Outcome
from transom_server.evidence.methods import DEFAULT_METHOD, method_named
from transom_server.evidence.recogniser import DEFAULT_STRANGER_RATE
from transom_server.evidence.recogniser_cache import RecogniserCache
from transom_server.evidence.visit import judge_stills
from transom_server.storage.gallery import Gallery


@dataclass(frozen=True)
class Identification:
    outcome: Outcome
    person: str | None
    """The name, if recognised."""
    reason: str | None
    candidates: tuple[tuple[str, float], ...]
    """Names and scores, best first."""


class Identifier:
    """Follows the gallery: each answer heeds every enrolment, erasure and expiry so far, by any process."""

    def __init__(
        self,
        gallery: Gallery,
        method: str | None = None,
        stranger_rate: float | None = None,
        progress: Progress = unreported,
    ) -> None:
        self._gallery, self._progress = gallery, progress
        chosen, rate = method_named(method or DEFAULT_METHOD), stranger_rate or DEFAULT_STRANGER_RATE
        self._recognisers = RecogniserCache(gallery, chosen, rate, on_change=lambda _: None)
        self._recognisers.refresh(progress)
        if not self._recognisers.people:
            raise UsageError(f"{gallery.folder}: the gallery is empty; add someone with `transom enroll`")
        self._detector = Detector()

    def identify(self, path: Path | str, options: ReadOptions = DEFAULT_OPTIONS) -> Identification:
        """A frame, a folder or a recording, taken as one visit by one person."""
        self._recognisers.refresh(self._progress)
        nearest = (nearest_of(answers) for _, answers in self._detector.read(path, options))
        decision = judge_stills(filter(None, nearest), self._recognisers.recogniser)
        names = self._gallery.people.names()  # Only now, since a long recording leaves time for an erasure.
        candidates = tuple(
            (names[each.person], each.score) for each in decision.candidates if each.person in names
        )
        if decision.person and decision.person not in names:
            return Identification(Outcome.UNKNOWN, None, "no_match", candidates)
        return Identification(
            decision.outcome, decision.person and names[decision.person], decision.reason, candidates
        )
