"""A report in words and tables, which the terminal and the page both show."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from transom_lab.evaluation.choices import Measure
from transom_lab.evaluation.door import MOST_ROUNDS, OperatingPoint
from transom_lab.evaluation.galleries import HOUSEHOLD
from transom_lab.evaluation.ranking import FOLDS
from transom_lab.evaluation.rates import Rate, people_to_prove, provable
from transom_lab.evaluation.report import Report
from transom_server.enrolment.selection import FRONT_DEG

SIMULATED = "SIMULATED DATA. Simulated faces are easier than real ones: these figures are not a real door's."
INTERVALS = (
    "Brackets hold 95% intervals for other people like these. They count each person once, since one "
    "person's frames are not independent: more people narrow them, and more frames do not."
)
LEAKAGE = (
    "Cross-validation flatters: neighbouring frames are almost the same, and leak from the enrolled folds "
    "into the tested one. The pair tests are closer to use."
)
SHOWN_SETTINGS = (1e-6, 1e-4, 1e-3, 1e-2, 0.1)
SHOWN_PEOPLE = 5
ERRORS = ("Missed", "Given another's name", "Strangers named")
GALLERIES = {
    "alone": "One person alone",
    "household": f"Households of {HOUSEHOLD}",
    "mixed": "One among those least like them",
}


@dataclass(frozen=True)
class Cell:
    text: str = "-"
    aside: str = ""
    heat: float | None = None
    """From 0 to 1, where a page should shade the cell."""

    def __str__(self) -> str:
        return f"{self.text} {self.aside}".strip()


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    tables: Sequence[Table]
    notes: Sequence[str]
    measure: Measure | None = None


def sections(report: Report) -> list[Section]:
    return [
        _data(report),
        *_rank1(report),
        *_door(report),
        *_people(report),
        *_galleries(report),
        *_folds(report),
        *_pairs(report),
    ]


def one_in(share: float) -> str:
    return f"1 in {1 / share:,.0f}" if share <= 0.2 else f"{share:.0%}"


def _data(report: Report) -> Section:
    rows = []
    for name, summary in report.sets.items():
        missing = summary.without_face
        reasons = ", ".join(f"{count} {reason.replace('_', ' ')}" for reason, count in missing.items())
        faceless = Cell(str(sum(missing.values())), reasons and f"({reasons})")
        rows.append([Cell(name), Cell(str(summary.people)), Cell(str(summary.frames)), faceless])
    notes = [*report.remarks, "A frame without a face counts as a miss.", INTERVALS]
    if any(figures.pairs == {} for figures in report.methods.values()):
        notes.append("There are no pair tests: they need two sets, each with several people.")
    return Section("Data", [Table(("Set", "People", "Frames", "Without a face"), rows)], notes)


def _enrolment(report: Report) -> list[str]:
    failures = (f"{person} is not enrolled: {cause}." for person, cause in report.not_enrolled.items())
    return [f"{report.enrolment} Enrolment kept {report.enrolled_frames} frames.", *failures]


def _rank1(report: Report) -> Iterator[Section]:
    results = {name: figures.rank1 for name, figures in report.methods.items() if figures.rank1}
    if not results:
        return
    rates = {name: (one.frames, one.frontal, one.turned, one.visits) for name, one in results.items()}
    kinds = zip(("Frames", "Frontal", "Turned", "Visits"), next(iter(rates.values())), strict=True)
    headings = ["Method", *(f"{kind} ({rate.total if rate else 0})" for kind, rate in kinds)]
    rows = [[Cell(name), *map(_percent, own)] for name, own in rates.items()]
    frontal = f"Frontal is a measured yaw and pitch under {FRONT_DEG}°; a frame without a face has no pose."
    notes = [*_enrolment(report), frontal]
    yield Section("Rank-1: the right person comes first", [Table(headings, rows)], notes, Measure.RANK1)


def _door(report: Report) -> Iterator[Section]:
    doors = {name: figures.door for name, figures in report.methods.items() if figures.door}
    if not doors:
        return
    chosen = {name: door.chosen for name, door in doors.items()}
    first = next(iter(chosen.values()))
    at_setting = Table(
        ("Method", *ERRORS),
        [[Cell(name), *_errors(point)] for name, point in chosen.items()],
        f"Visits, with the stranger rate set to {one_in(first.stranger_rate)}",
    )
    curve = Table(
        ("Method", *map(one_in, SHOWN_SETTINGS)),
        [
            [Cell(name), *(_trade(point) for point in door.curve if point.stranger_rate in SHOWN_SETTINGS)]
            for name, door in doors.items()
        ],
        "Missed / strangers named, at other settings",
    )
    notes = [
        *([] if any(figures.rank1 for figures in report.methods.values()) else _enrolment(report)),
        f"Strangers are the same people, left out of the gallery in turn, in up to {MOST_ROUNDS} rounds.",
        *_proof(first),
    ]
    yield Section("At the door: missed against falsely named", [at_setting, curve], notes, Measure.DOOR)


def _people(report: Report) -> Iterator[Section]:
    doors = {name: figures.door for name, figures in report.methods.items() if figures.door}
    missed = [
        [Cell(name), Cell(one.person), Cell(f"{one.missed} of {one.visits}")]
        for name, door in doors.items()
        for one in door.missed[:SHOWN_PEOPLE]
    ]
    passed_for = [
        [Cell(name), Cell(one.person), Cell(one.stranger), Cell(f"{one.margin:+.1f}")]
        for name, door in doors.items()
        for one in door.passed_for[:SHOWN_PEOPLE]
    ]
    tables = [
        Table(("Method", "Person", "Visits missed"), missed, "Most often missed"),
        Table(("Method", "Person", "Closest stranger", "Margin"), passed_for, "Most easily passed for"),
    ]
    note = (
        "The margin is the stranger's evidence less the threshold, in nats: from 0 up, it is enough for a "
        "name. Another look helps someone who is missed."
    )
    if missed or passed_for:
        yield Section("The people behind the errors", [table for table in tables if table.rows], [note])


def _galleries(report: Report) -> Iterator[Section]:
    rows = [
        [Cell(name), Cell(GALLERIES[kind]), *_errors(point)]
        for name, figures in report.methods.items()
        for kind, point in (figures.galleries or {}).items()
    ]
    if rows:
        note = "Many small galleries are made of the same people, and the others come to each as strangers."
        table = Table(("Method", "Gallery", *ERRORS), rows)
        yield Section("Small and mixed galleries", [table], [note], Measure.GALLERIES)


def _errors(point: OperatingPoint) -> list[Cell]:
    return [*map(_counted, (point.missed, point.misnamed, point.strangers_named))]


def _proof(point: OperatingPoint) -> Iterator[str]:
    if named := point.strangers_named:
        yield (
            f"What this sample can prove: even with none named, {named.people} strangers show no more than "
            f"a rate under {provable(named.people):.1%}. Showing {one_in(point.stranger_rate)} takes "
            f"{people_to_prove(point.stranger_rate):,} different strangers with none named."
        )


def _folds(report: Report) -> Iterator[Section]:
    results = {name: figures.folds for name, figures in report.methods.items() if figures.folds}
    if results:
        rows = [
            [Cell(name), *(_percent(rate, shaded=True) for rate in own.values()), _mean(own.values())]
            for name, own in results.items()
        ]
        table = Table(("Method", *next(iter(results.values())), "Average"), rows)
        yield Section(f"{FOLDS}-fold cross-validation within each set", [table], [LEAKAGE], Measure.FOLDS)


def _pairs(report: Report) -> Iterator[Section]:
    if tables := [_matrix(name, figures.pairs) for name, figures in report.methods.items() if figures.pairs]:
        note = "Rank-1 of single frames, with all of the row's set enrolled and the column's set tested."
        yield Section("Pair tests between sets", tables, [note], Measure.PAIRS)


def _matrix(method: str, pairs: dict[str, dict[str, Rate | None]]) -> Table:
    grid = [[row.get(tested) for tested in pairs] for row in pairs.values()]
    rows = [
        [Cell(name), *(_percent(rate, shaded=True) for rate in row), _mean(row)]
        for name, row in zip(pairs, grid, strict=True)
    ]
    overall = _mean(rate for row in grid for rate in row)
    averages = [Cell("Average"), *map(_mean, zip(*grid, strict=True)), overall]
    return Table(("Enrolled", *pairs, "Average"), [*rows, averages], method)


def _percent(rate: Rate | None, *, shaded: bool = False) -> Cell:
    if rate is None:
        return Cell()
    interval = f"[{100 * rate.low:.0f}-{100 * rate.high:.0f}]"
    return Cell(f"{rate.share:.1%}", interval, rate.share if shaded else None)


def _counted(rate: Rate | None) -> Cell:
    if rate is None:
        return Cell()
    return Cell(
        f"{rate.share:.1%}", f"[{100 * rate.low:.1f}-{100 * rate.high:.1f}] {rate.count} of {rate.total}"
    )


def _trade(point: OperatingPoint) -> Cell:
    return Cell(f"{_percent(point.missed).text} / {_percent(point.strangers_named).text}")


def _mean(rates: Iterable[Rate | None]) -> Cell:
    """Of the shares, as in the paper."""
    shares = [rate.share for rate in rates if rate]
    return Cell(f"{fmean(shares):.1%}") if shares else Cell()
