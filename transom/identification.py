"""Who is in a file: `transom identify`, for Python programs too."""

from dataclasses import dataclass
from pathlib import Path

from transom.faces import Detector
from transom_agent.sources.options import DEFAULT_OPTIONS, ReadOptions
from transom_agent.sources.paths import read_frames
from transom_protocol.errors import UsageError
from transom_server.evidence.decision import Outcome
from transom_server.evidence.methods import DEFAULT_METHOD, method_named
from transom_server.evidence.recogniser import DEFAULT_STRANGER_RATE, Recogniser
from transom_server.evidence.visit import judge_stills
from transom_server.storage.gallery import Gallery
from transom_server.storage.progress import Progress, unreported


@dataclass(frozen=True)
class Identification:
    outcome: Outcome
    person: str | None
    """The name, if recognised."""
    reason: str | None
    candidates: tuple[tuple[str, float], ...]
    """Names and scores, best first."""


class Identifier:
    """Knows the people who were enrolled when it was made."""

    def __init__(
        self,
        gallery: Gallery,
        method: str | None = None,
        stranger_rate: float | None = None,
        progress: Progress = unreported,
    ) -> None:
        chosen = method_named(method or DEFAULT_METHOD)
        looks = gallery.looks(chosen.experts, progress)
        self._names = gallery.people.names()
        looks = [look for look in looks if look.person in self._names]
        if not looks:
            raise UsageError(f"{gallery.folder}: the gallery is empty; add someone with `transom enroll`")
        self._recogniser = Recogniser(chosen, looks, stranger_rate or DEFAULT_STRANGER_RATE)
        self._detector = Detector()

    def identify(self, path: Path | str, options: ReadOptions = DEFAULT_OPTIONS) -> Identification:
        """A frame, a folder or a recording, taken as one visit by one person."""
        nearest = (self._detector.nearest(frame) for frame in read_frames(path, options))
        decision = judge_stills(filter(None, nearest), self._recogniser)
        candidates = tuple((self._names[each.person], each.score) for each in decision.candidates)
        person = self._names[decision.person] if decision.person else None
        return Identification(decision.outcome, person, decision.reason, candidates)
