"""The geometry of the report's plots, in SVG units. The page's template draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log10

from transom_lab.evaluation.door import Door
from transom_lab.evaluation.ranking import Rank1
from transom_lab.evaluation.rates import Rate

WIDTH, HEIGHT = 400, 230
ROW_HEIGHT = 54
PERCENT_STEPS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25)
SETTING_TICKS = {-9: "10⁻⁹", -7: "10⁻⁷", -5: "10⁻⁵", -3: "0.001", -1: "0.1"}

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: Sequence[tuple[float, str]]


@dataclass(frozen=True)
class Mark:
    """A line through some points, or a dot. Its `kind` is a CSS class, and `series` picks its colour."""

    kind: str
    series: int
    points: Sequence[Point]


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    legend: Sequence[str]
    height: float = HEIGHT
    width: float = WIDTH
    left: float = 56
    """Room for the labels of the y axis."""


def rank1_plot(results: dict[str, Rank1]) -> Plot:
    marks, width = [], 2 * WIDTH
    for row, result in enumerate(results.values()):
        for series, rate in enumerate((result.frames, result.frontal, result.turned, result.visits)):
            if rate:
                y = ROW_HEIGHT * (row + (series + 1.5) / 6)
                marks.append(Mark("whisker", series, [(rate.low * width, y), (rate.high * width, y)]))
                marks.append(Mark("dot", series, [(rate.share * width, y)]))
    x = Axis("Right person first", [(width * tenth / 10, f"{tenth / 10:.0%}") for tenth in range(11)])
    y_axis = Axis("", [(ROW_HEIGHT * (row + 0.5), name) for row, name in enumerate(results)])
    legend, left = ("All frames", "Frontal", "Turned", "Visits"), 20 + 7 * max(map(len, results))
    return Plot(
        "Rank-1, with 95% intervals", x, y_axis, marks, legend, ROW_HEIGHT * len(results), width, left
    )


def door_plots(doors: dict[str, Door]) -> list[Plot]:
    """Empty unless both enrolled people and strangers came."""
    points = [point for door in doors.values() for point in (*door.curve, door.chosen)]
    if not all(point.missed and point.strangers_named for point in points):
        return []
    return [_trade_off(doors), _by_setting(doors)]


def _trade_off(doors: dict[str, Door]) -> Plot:
    strangers = _Percent(WIDTH, [door.curve[-1].strangers_named for door in doors.values()])
    missed = _Percent(-HEIGHT, [door.curve[0].missed for door in doors.values()])
    marks = []
    for series, door in enumerate(doors.values()):
        line = [
            (strangers.span(point.strangers_named)[1], missed.span(point.missed)[1]) for point in door.curve
        ]
        (left, x, right), (bottom, y, top) = (
            strangers.span(door.chosen.strangers_named),
            missed.span(door.chosen.missed),
        )
        marks += [
            Mark("whisker", series, [(left, y), (right, y)]),
            Mark("whisker", series, [(x, bottom), (x, top)]),
            Mark("line", series, line),
            Mark("dot", series, [(x, y)]),
        ]
    title = "The trade-off, with a dot at the chosen setting"
    return Plot(title, strangers.axis("Strangers named"), missed.axis("Missed"), marks, list(doors))


def _by_setting(doors: dict[str, Door]) -> Plot:
    ends = [
        rate for door in doors.values() for rate in (door.curve[0].missed, door.curve[-1].strangers_named)
    ]
    visits, marks = _Percent(-HEIGHT, ends), []
    for series, door in enumerate(doors.values()):
        curve = [(_setting_x(point.stranger_rate), point) for point in door.curve]
        marks += [
            Mark("line", series, [(x, visits.span(point.missed)[1]) for x, point in curve]),
            Mark("line dashed", series, [(x, visits.span(point.strangers_named)[1]) for x, point in curve]),
            Mark(
                "dot", series, [(_setting_x(door.chosen.stranger_rate), visits.span(door.chosen.missed)[1])]
            ),
        ]
    x = Axis(
        "The setting --stranger-rate",
        [(_setting_x(10.0**power), text) for power, text in SETTING_TICKS.items()],
    )
    return Plot("Missed (solid) and strangers named (dashed)", x, visits.axis("Visits"), marks, list(doors))


def _setting_x(setting: float) -> float:
    return WIDTH * max(1 - log10(setting) / min(SETTING_TICKS), 0)


class _Percent:
    """An axis from zero to a round share above these rates' intervals. A negative length runs upwards."""

    def __init__(self, length: float, rates: Sequence[Rate | None]) -> None:
        highest = max(rate.high for rate in rates if rate)
        self._step = next(step for step in PERCENT_STEPS if 4 * step >= highest)
        self._length = length

    def axis(self, label: str) -> Axis:
        return Axis(label, [(self._at(n * self._step), f"{100 * n * self._step:g}%") for n in range(5)])

    def span(self, rate: Rate | None) -> tuple[float, ...]:
        """Where its interval starts, where it is, and where its interval ends."""
        assert rate
        return tuple(map(self._at, (rate.low, rate.share, rate.high)))

    def _at(self, share: float) -> float:
        return max(-self._length, 0) + self._length * share / (4 * self._step)
