"""One expert, fitted to the looks that it has a template of."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from transom_protocol.arrays import Floats, Indices, Mask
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
        self.most = 0.0
        """A supporter scores no more."""

    def revised(self, kept: Mask, new: Sequence[Look], owners: Indices, changed: Indices) -> "Panel":
        """For the `kept` looks and then the new. `owners` has a number for the person of each of those, and
        `changed` the numbers of whoever lost or gained one."""
        name, panel, stays = self._expert.name, Panel(self._expert), kept[self.looks]
        added = np.flatnonzero([name in look.templates for look in new])
        panel.looks = np.append(kept.cumsum()[self.looks[stays]] - 1, kept.sum() + added)
        panel._templates = [*compress(self._templates, stays.tobytes())]
        panel._templates += [new[at].templates[name] for at in added.tolist()]
        theirs = np.flatnonzero(np.isin(owners[panel.looks], changed))
        panel._is_first = np.append(self._is_first[stays], np.zeros(len(added), bool))
        panel._is_first[theirs[np.unique(owners[panel.looks[theirs]], return_index=True)[1]]] = True
        if panel._templates and isinstance(self._expert, Supporter):
            panel._matcher = matcher = self._expert.fit(panel._templates, np.flatnonzero(panel._is_first))
            panel.most = matcher.most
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
