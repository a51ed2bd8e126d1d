"""Each camera's own measure of its stranger rate, and the threshold that keeps it."""

import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from queue import SimpleQueue

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pydantic import BaseModel, Field

from transom_protocol.arrays import Floats
from transom_server.ingest.cameras import ConnectedCameras
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.recogniser_cache import RecogniserCache
from transom_server.recognition.evidence.stranger_scores import REMEMBERED_VISITS, StrangerScores, threshold
from transom_server.storage.gallery import Gallery

STORE_EVERY_S = 5.0
RAREST_SHOWN = 1e-5
"""A few hundred comparisons cannot tell rarer rates apart."""
GAUGES = {
    "rate": "The share of strangers that the camera would name, by its own measure.",
    "raised_nats": "How far its threshold was raised to keep the stranger rate.",
    "comparisons": "How many comparisons of recognised visits with other people its measure rests on.",
}


class StrangerRate(BaseModel):
    rate: float | None = Field(description=f"{GAUGES['rate']} Null until there are enough comparisons.")
    raised_nats: float = Field(description=GAUGES["raised_nats"])
    comparisons: int = Field(description=GAUGES["comparisons"])
    summary: str = Field(description="The same, in a sentence.")


class StrangerRates(Collector):
    """Safe to share between threads. Only `store` waits for the database, where servers pool their scores."""

    def __init__(self, gallery: Gallery, cameras: ConnectedCameras, recognisers: RecogniserCache) -> None:
        self._gallery, self._cameras, self._recognisers = gallery, cameras, recognisers
        self._scores: dict[str, StrangerScores] = {}
        """By each camera's first name, as are the others."""
        self._checked: dict[str, tuple[Recogniser, StrangerScores, Recogniser]] = {}
        self._noted = SimpleQueue[tuple[str, Floats]]()
        self._storing = threading.Lock()
        self._unstored = defaultdict[str, deque[Floats]](lambda: deque(maxlen=REMEMBERED_VISITS))
        """They outlast a failure of the database."""
        self._texts: dict[str, str | None] = {}

    def recogniser(self, camera: str) -> Recogniser:
        name, general = self._cameras.first_name(camera), self._recognisers.recogniser
        if not (scores := self._scores.get(name)):
            return general
        if not ((known := self._checked.get(name)) and known[0] is general and known[1] is scores):
            known = self._checked[name] = general, scores, general.checked_by(scores)
        return known[2]

    def note(self, camera: str, scores: Floats | None) -> None:
        if scores is not None and len(scores):
            self._noted.put((self._cameras.first_name(camera), scores))

    def store(self) -> None:
        """Adds what was noted to the cameras' summaries, and takes in other servers' additions."""
        stored, general = self._gallery.cameras, self._recognisers.recogniser
        # An idle camera's would hold on to the templates of whoever was erased since.
        self._checked = {name: known for name, known in self._checked.copy().items() if known[0] is general}
        with self._storing:
            while not self._noted.empty():
                name, scores = self._noted.get()
                self._unstored[name].append(scores)
            if self._unstored:
                with self._gallery.database.writing():
                    texts = stored.stranger_scores(self._unstored).items()
                    added = {
                        name: StrangerScores.read(text).plus(*self._unstored[name]) for name, text in texts
                    }
                    stored.keep_stranger_scores({name: scores.written() for name, scores in added.items()})
                self._unstored.clear()
            before, self._texts = self._texts, stored.stranger_scores()
            self._scores = {
                name: self._scores[name] if before.get(name, "") == text else StrangerScores.read(text)
                for name, text in self._texts.items()
            }

    def of(self, camera: str) -> StrangerRate:
        scores = self._scores.get(self._cameras.first_name(camera), StrangerScores())
        judge = self.recogniser(camera)
        rate = scores.rate(judge.looks, judge.threshold)
        raised = judge.threshold - threshold(judge.looks, judge.stranger_rate)
        summary = f"Stranger rate: {_in_words(rate, scores)}"
        summary += f"; the threshold is raised by {raised:.1f} nats" if raised else ""
        return StrangerRate(rate=rate, raised_nats=raised, comparisons=scores.comparisons, summary=summary)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        rates = {status.camera: self.of(status.camera) for status in self._cameras.statuses()}
        for name, meaning in GAUGES.items():
            gauge = GaugeMetricFamily(f"transom_camera_stranger_{name}", meaning, labels=["camera"])
            for camera, rate in rates.items():
                if (value := getattr(rate, name)) is not None:
                    gauge.add_metric([camera], value)
            yield gauge


def _in_words(rate: float | None, scores: StrangerScores) -> str:
    if rate is None:
        return "not measured yet; it needs recognised visits, and several people enrolled"
    one_in = float(f"{1 / max(rate, RAREST_SHOWN):.1g}")
    basis = f"from {scores.comparisons} comparisons in {scores.visits} visits"
    return f"{'under' if rate < RAREST_SHOWN else 'about'} 1 in {one_in:,.0f}, {basis}"
