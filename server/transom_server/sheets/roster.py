"""The people on an HR sheet. Any doubt is a UsageError."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from typing import NamedTuple, TypeAlias

from transom_protocol import names
from transom_protocol.cards import normal_form
from transom_protocol.door.policy import Days
from transom_protocol.errors import InputError, UsageError
from transom_protocol.names import folded, quoted
from transom_server.sheets.roster_columns import (
    BLANK,
    NAMES,
    Column,
    DateOrder,
    Role,
    RosterMapping,
    Status,
    read_layout,
)
from transom_server.sheets.table import DAY_FIRST, MONTH_FIRST, NO, TIME_OF_DAY, YES, Line, days_in

MAX_PEOPLE = 100_000

DAY_ROLES = [role for role in Role if role.endswith(" day")]
NO_DAY = re.compile(r"never|0+[-/.]0+[-/.]0+", re.IGNORECASE)
TOTAL = re.compile(r"((grand|sub) ?)?totals?:?", re.IGNORECASE)
# Scientific notation, separated thousands, and 12:34 taken for a time.
MANGLED = re.compile(r"[\d.,]+e[-+]\d+|\d{1,3}([,.'\u2019\s]\d{3})+([.,]0+)?|\d+:\d\d:00", re.IGNORECASE)
# A spreadsheet's error, and the type that PowerShell or JavaScript writes in place of a list.
FAILED = re.compile(r"#[A-Z/0]+[!?]|#{3,}|(System|Microsoft)(\.\w+)+(\[\]|`\d.*|Collection)|\[object Object]")
DIRECTORY_NAME = re.compile(
    r"CN=((?:\\.|[^,\\])+)(?:, ?(?:CN|OU|O)=(?:\\.|[^,\\])+)*(?:, ?DC=[^,\s]+)*", re.I
)

Ends: TypeAlias = dict[str, date | None]
"""Those of `first` and `last` for which the sheet has a column."""


class Cell(NamedTuple):
    heading: str
    text: str


Cells: TypeAlias = dict[Role, list[Cell]]


@dataclass
class RosterRow:
    """None stands for a column that the sheet lacks, which leaves that part of a person as it is."""

    line: int
    name: str
    external_id: str | None
    inactive: str | None = None
    """Why they are to be suspended, and nothing else of the row is read. Empty if they are active."""
    groups: dict[str, str] | None = None
    """By folded name."""
    badges: dict[str, Ends] | None = None
    lost: set[str] = field(default_factory=set)
    """The badges whose status is not active."""
    badge_only: bool | None = None
    days: Ends = field(default_factory=dict)
    pass_days: Ends = field(default_factory=dict)


@dataclass(frozen=True)
class RosterSheet:
    label: str
    rows: list[RosterRow]
    columns: list[Column]


def read_roster(content: bytes, label: str, mapping: RosterMapping, groups: Collection[str]) -> RosterSheet:
    """`groups` are those that exist, since a name may hold a comma."""
    table, layout = read_layout(content, label, mapping)
    if layout.question:
        raise UsageError(f"{label}: {layout.question}")
    reader = _RowReader(layout.columns, table.rows, mapping, groups)
    active: dict[str, RosterRow] = {}
    inactive: list[RosterRow] = []
    owners: dict[str, RosterRow] = {}
    for line, cells in table.rows:
        try:
            if not (row := reader.read(line, cells)):
                continue
            if row.inactive:
                inactive.append(row)
                continue
            row = _joined(active.setdefault(folded(row.name), row), row)
            unique = [f"the badge {number}" for number in row.badges or ()]
            for what in unique + [f"the id {folded(row.external_id or '')}"] * bool(row.external_id):
                if (owner := owners.setdefault(what, row)) is not row:
                    raise InputError(f"{quoted(owner.name)}, on line {owner.line}, has {what} too")
            if len(active) > MAX_PEOPLE:
                raise InputError(f"a roster may have {MAX_PEOPLE:,} people")
        except InputError as error:
            raise UsageError(f"{label}, line {line}: {error}") from error
    return RosterSheet(label, sorted([*active.values(), *inactive], key=lambda row: row.line), layout.columns)


def with_ends(days: Days, ends: Ends) -> Days:
    return replace(days, **ends)


class _RowReader:
    def __init__(
        self, columns: Sequence[Column], rows: Sequence[Line], mapping: RosterMapping, groups: Collection[str]
    ) -> None:
        self._columns, self._mapping, self._known_groups = columns, mapping, set(map(folded, groups))
        self._directory_names: dict[str, str] = {}
        self._days_in = cache(lambda text: days_in(TIME_OF_DAY.sub("", text)))
        places = [place for place, column in enumerate(columns) if column.role in DAY_ROLES]
        written = {frozenset(self._days_in(cells[place])) for _, cells in rows for place in places}
        shown = [order for order in (DAY_FIRST, MONTH_FIRST) if {order} in written]
        told = {DateOrder.DAY_FIRST: DAY_FIRST, DateOrder.MONTH_FIRST: MONTH_FIRST, None: None}[mapping.dates]
        self._order = told if not shown else shown[0] if len(shown) == 1 else None
        """For a day such as 03/04/2030: what the sheet's other days show, or else what the user said."""

    def read(self, line: int, texts: Sequence[str]) -> RosterRow | None:
        """None for a line of totals."""
        cells: Cells = defaultdict(list)
        for column, text in zip(self._columns, texts, strict=True):
            if column.role and column.role is not Role.IGNORE:
                if FAILED.fullmatch(text):
                    raise InputError(f"under {quoted(column.heading)}, {quoted(text)} is a failed export's")
                cells[column.role].append(Cell(column.heading, text))
        one = {role: found[0].text for role, found in cells.items()}
        if any(TOTAL.fullmatch(one.get(role, "")) for role in (*NAMES, Role.ID)):
            return None
        external_id = _exact(one.get(Role.ID, ""))
        row = RosterRow(line, _name(one), names.clean(external_id, "id") if external_id else None)
        if Role.STATUS in one or Role.SUSPENDED in one:
            row.inactive = self._inactive(cells, Role.STATUS) or self._inactive(cells, Role.SUSPENDED)
        if row.inactive:
            return row
        row.days, row.pass_days = self._ends(cells, ""), self._ends(cells, "pass ")
        if Role.GROUPS in one:
            listed = (names.clean(group, "group's name") for group in self._groups(one[Role.GROUPS]))
            row.groups = {folded(group): group for group in listed}
        if Role.BADGES in one:
            numbers = _badges(one[Role.BADGES], _exact(one.get(Role.FACILITY, "")))
            if numbers and self._inactive(cells, Role.BADGE_STATUS):
                row.lost, numbers = set(numbers), []
            row.badges = {number: self._ends(cells, "badge ") for number in numbers}
        elif about := [role for role in one if role.startswith("badge ") and role is not Role.BADGE_ONLY]:
            raise InputError(f"{quoted(cells[about[0]][0].heading)} needs a column of badges beside it")
        if (answer := one.get(Role.BADGE_ONLY)) is not None:
            if not (YES.fullmatch(answer) or NO.fullmatch(answer) or BLANK.fullmatch(answer)):
                raise InputError(f"under badge only, {quoted(answer)} is neither yes nor no")
            row.badge_only = bool(YES.fullmatch(answer))
        return row

    def _inactive(self, cells: Cells, role: Role) -> str:
        """The cell that says so, if one does. A blank counts only where no other column answers."""
        answers = [cell for cell in cells[role] if not BLANK.fullmatch(cell.text)] or cells[role]
        statuses = {self._mapping.status_of(cell.text, role): cell for cell in answers}
        if cell := statuses.get(Status.INACTIVE):
            return f"{quoted(cell.text[:80])} under {quoted(cell.heading[:80])}"
        if cell := statuses.get(None):
            raise InputError(
                f"under {quoted(cell.heading)}, map the word {quoted(cell.text)} to `active` or `inactive`"
            )
        return ""

    def _ends(self, cells: Cells, whose: str) -> Ends:
        return {
            end: narrowest(filter(None, map(self._day, found)), default=None)
            for end, narrowest in (("first", max), ("last", min))
            if (found := cells[Role(f"{whose}{end} day")])
        }

    def _day(self, cell: Cell) -> date | None:
        if BLANK.fullmatch(cell.text) or NO_DAY.fullmatch(cell.text):
            return None
        readings, what = self._days_in(cell.text), f"under {quoted(cell.heading)}, {quoted(cell.text)}"
        if not readings:
            raise InputError(f"{what} is not a day: write it as YYYY-MM-DD")
        if len(days := sorted(set(readings.values()))) == 1:
            return days[0]
        if self._order in readings:
            return readings[self._order]
        raise InputError(f"{what} could be {days[0]} or {days[1]}: say if dates are day-first or month-first")

    def _groups(self, cell: str) -> Iterator[str]:
        for item in [cell] if folded(cell) in self._known_groups else _items(cell, r"[;|\n]"):
            for whole in DIRECTORY_NAME.finditer(item):
                name = re.sub(r"\\(.)", r"\1", whole[1])
                if self._directory_names.setdefault(folded(name), folded(whole[0])) != folded(whole[0]):
                    raise InputError(f"{quoted(whole[0])} is one of two groups called {quoted(name)}")
                yield name
            parts = DIRECTORY_NAME.sub("", item).split(",")
            while parts:
                runs = range(min(len(parts), 5), 1, -1)
                size = next((n for n in runs if folded(",".join(parts[:n])) in self._known_groups), 1)
                yield from _items(",".join(parts[:size]), "\n")
                del parts[:size]


def _name(cells: dict[Role, str]) -> str:
    parts = [cells[Role.NAME]] if Role.NAME in cells else [cells[Role.FIRST_NAME], cells[Role.LAST_NAME]]
    name = names.clean(" ".join(" ".join(parts).split()))
    is_alone = Role.ID in cells and sum(map(bool, cells.values())) == 1
    if is_alone or not any(map(str.isalnum, name)):
        raise InputError(
            f"{quoted(name)} may be a note: delete the line, or give the person a name and an id"
        )
    if {"#N/A", "N/A", "NULL"} & set(parts):
        raise InputError(f"{quoted(name)} stands for a missing name")
    return name


def _joined(first: RosterRow, row: RosterRow) -> RosterRow:
    """Some systems write one row for each badge or group. Only an id shows that two rows are one person."""
    if replace(first, line=row.line) == row:
        return first
    if not row.external_id or first.external_id != row.external_id:
        raise InputError(f"{quoted(row.name)} is on line {first.line} too; two people need different names")
    if replace(first, line=row.line, groups=row.groups, badges=row.badges, lost=row.lost) != row:
        raise InputError(f"{quoted(row.name)} is on line {first.line} too, with other days or another pass")
    if first.groups is not None:
        first.groups |= row.groups or {}
    if first.badges is not None:
        first.badges |= row.badges or {}
    first.lost |= row.lost
    if both := first.lost & set(first.badges or ()):
        raise InputError(f"the badge {min(both)} is both active and not")
    return first


def _items(cell: str, separators: str) -> list[str]:
    items = (" ".join(item.split()) for item in re.split(separators, cell))
    return [item for item in items if not BLANK.fullmatch(item)]


def _exact(cell: str) -> str:
    """A cell of digits that must all be right, though a spreadsheet may have taken it for a quantity."""
    if MANGLED.fullmatch(cell):
        raise InputError(f"a spreadsheet seems to have reformatted {quoted(cell)}: save that column as text")
    if dressed := re.fullmatch(r"""(\d+)[.,]00?|="(.*)"|'(.*)""", cell):
        return dressed[dressed.lastindex or 0]
    return "" if BLANK.fullmatch(cell) else cell


def _badges(cell: str, facility: str) -> list[str]:
    """Zero stands for no card."""
    numbers = []
    for item in _items(_exact(cell), r"[;|\n]"):
        if not facility and re.fullmatch(r"\d{1,3}, ?\d{1,5}", item):  # As some fobs are printed.
            raise InputError(f"{quoted(item)} could be one badge or two: write `:` for one, and `;` for two")
        for number in _items(item, ","):
            if not re.search(r"\d", number):
                raise InputError(f"the badge {quoted(number)} has no digit: leave the cell empty for none")
            if number.strip("0:"):
                numbers.append(
                    normal_form(f"{facility}:{number}" if facility and number.isdecimal() else number)
                )
    return numbers
