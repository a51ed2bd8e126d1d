"""One expert, fitted to the looks that it has a template of."""

from collections.abc import Mapping, Sequence

import numpy as np

from transom_protocol.arrays import Floats, Indices
from transom_server.recognition.evidence.look import Look
from transom_server.recognition.evidence.visit_evidence import VisitEvidence
from transom_server.recognition.experts.interface import Expert, Matcher, Template
from transom_server.recognition.experts.supporter import Supporter


class Panel:
    """It goes by the gallery's look numbers. Where it has no template it scores zero."""

    def __init__(self, expert: Expert) -> None:
        self._expert = expert
        self.looks: Indices = np.zeros(0, np.intp)
        self._is_first = np.zeros(0, bool)
        """Whether each is its person's first among them."""
        self._templates: list[Template] = []
        self._matcher: Matcher | None = None

    def revised(self, looks: Sequence[Look], kept: int, by_person: Mapping[str, Sequence[int]]) -> "Panel":
        """For a gallery whose first `kept` looks are the same as this one's."""
        name, panel, same = self._expert.name, Panel(self._expert), np.searchsorted(self.looks, kept)
        new = [number for number, look in enumerate(looks[kept:], kept) if name in look.templates]
        firsts = (
            next(at for at in by_person[looks[one].person] if name in looks[at].templates) for one in new
        )
        panel.looks = np.append(self.looks[:same], np.array(new, np.intp))
        panel._is_first = np.append(self._is_first[:same], np.equal([*firsts], new))
        panel._templates = self._templates[:same]
        panel._templates += [looks[number].templates[name] for number in new]
        if panel._templates and isinstance(self._expert, Supporter):
            panel._matcher = self._expert.fit(panel._templates, np.flatnonzero(panel._is_first))
        elif panel._templates:
            panel._matcher = self._expert.fit(panel._templates)
        return panel

    def scores(self, visit: VisitEvidence, among: Indices) -> Floats:
        scores = np.zeros(len(among))
        if self._matcher:
            places = self.looks.searchsorted(among)
            known = self.looks.take(places, mode="clip") == among
            if known.any() and (probe := visit.probe(self._expert)) is not None:
                scores[known] = self._matcher.scores(probe, places[known])
        return scores

    def all_scores(self, visit: VisitEvidence) -> Floats:
        """For each of `looks`."""
        probe = visit.probe(self._expert)
        return np.zeros(0) if probe is None or not self._matcher else self._matcher.scores(probe)
