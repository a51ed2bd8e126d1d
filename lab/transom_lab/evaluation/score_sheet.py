"""Every visit that an evaluation weighed, as CSV, for plots and thresholds of the user's own."""

from collections.abc import Sequence

from transom_lab.evaluation.door import Trial
from transom_server.sheets.writing import heading_line, sheet_line

COLUMNS = ("method", "gallery", "looks", "visitor", "enrolled", "candidate", "score", "margin", "named")


class ScoreSheet:
    def __init__(self, stranger_rate: float) -> None:
        self._stranger_rate = stranger_rate
        self.lines = [heading_line(COLUMNS)]

    def add(self, method: str, gallery: str, trials: Sequence[Trial]) -> None:
        for trial in trials:
            margin, named = trial.margin(self._stranger_rate), trial.named(self._stranger_rate)
            answer = (trial.first, round(trial.score, 3), round(margin, 3)) if trial.first else ("", "", "")
            self.lines.append(
                sheet_line((method, gallery, trial.looks, trial.person, trial.is_enrolled, *answer, named))
            )
