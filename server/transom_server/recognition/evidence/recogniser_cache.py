"""Keeps a recogniser in step with the gallery."""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import Protocol

from transom_protocol.progress import Progress, unreported
from transom_server.recognition.evidence.look import Look
from transom_server.recognition.evidence.methods import Method
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.experts.interface import Expert

log = logging.getLogger(__name__)


class LookSource(Protocol):
    def revision(self) -> int: ...

    def looks(self, experts: Sequence[Expert], progress: Progress, /) -> list[Look]: ...


def _log_people(count: int) -> None:
    log.info("people in the gallery: %d", count)


class RecogniserCache:
    """Workers go on with the old recogniser while a new one is built, and never wait.

    The old one may still match someone just erased. The recorder's look-up turns that into `unknown`.
    """

    def __init__(
        self,
        gallery: LookSource,
        method: Method,
        stranger_rate: float,
        on_change: Callable[[int], None] = _log_people,
    ) -> None:
        """`on_change` is told how many people each new recogniser knows."""
        self._on_change = on_change
        self._gallery, self._method = gallery, method
        self._refreshing = threading.Lock()
        self._revision: int | None = None
        self._looks: list[Look] = []
        self.nobody = self.recogniser = Recogniser(method, [], stranger_rate=stranger_rate)
        self.people = 0

    def refresh(self, progress: Progress = unreported) -> None:
        """On return, the recogniser knows every change made before the call."""
        with self._refreshing:
            revision = self._gallery.revision()
            if revision == self._revision:
                return
            looks = self._gallery.looks(self._method.experts, progress)
            if looks != self._looks:
                self.recogniser = self.recogniser.with_looks(looks)
                self.people = self.recogniser.people
                self._on_change(self.people)
            self._revision, self._looks = revision, looks
