"""What a roster's columns and words mean: as the user has mapped them, or else as they plainly say."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from transom_protocol.names import quoted
from transom_server.sheets.table import NO, TIME_OF_DAY, YES, Table, days_in, plain, read_table

EXAMPLES = 3
SAMPLE = 200


class Role(StrEnum):
    NAME = "name"
    FIRST_NAME = "first name"
    LAST_NAME = "last name"
    ID = "id"
    GROUPS = "groups"
    BADGES = "badges"
    FACILITY = "facility"
    BADGE_ONLY = "badge only"
    STATUS = "status"
    SUSPENDED = "suspended"
    FIRST_DAY = "first day"
    LAST_DAY = "last day"
    BADGE_STATUS = "badge status"
    BADGE_FIRST_DAY = "badge first day"
    BADGE_LAST_DAY = "badge last day"
    PASS_FIRST_DAY = "pass first day"
    PASS_LAST_DAY = "pass last day"
    IGNORE = "ignore"


class Status(StrEnum):
    ACTIVE = "active"
    INACTIVE = "inactive"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


NAMES = {Role.NAME, Role.FIRST_NAME, Role.LAST_NAME}
SINGLE = {*NAMES, Role.ID, Role.GROUPS, Role.BADGES, Role.FACILITY, Role.BADGE_ONLY}
"""Any other role only ever limits someone, so several columns may have it, and all are obeyed."""

_NUMBER = r"(id|no|nr|number|num|code)"
_BADGE = r"(access ?)?(badge|card|fob|credential)"
_FIRST = r"(first ?day|(start|hire|activation) ?date|valid ?from)"
_LAST = r"(last ?day|(end|termination|leaving|expiry|expiration) ?date|expir(es|y|ation)|valid ?(until|to))"
HEADINGS = {
    Role.NAME: r"((full|display|person|employee|staff) ?)?name|person|employee",
    Role.FIRST_NAME: r"(first|given|fore) ?names?",
    Role.LAST_NAME: r"(last|family|sur) ?name",
    Role.ID: rf"id|(external|employee|emp|staff|personnel|person|worker|hr|student|member) ?{_NUMBER}",
    Role.GROUPS: r"(access ?)?group( ?s)?|access ?levels?",
    Role.BADGES: rf"(access ?)?(badge|card|fob)( ?s)?( ?{_NUMBER}s?)?",
    Role.FACILITY: rf"(facility|site) ?{_NUMBER}|fc",
    Role.BADGE_ONLY: r"badge ?only( ?pass)?",
    Role.STATUS: r"((employment|employee|account|is) ?)?(status|active|enabled)",
    Role.SUSPENDED: r"((account|is) ?)?(suspended|disabled|inactive|terminated)",
    Role.FIRST_DAY: _FIRST,
    Role.LAST_DAY: rf"(account ?)?{_LAST}",
    Role.BADGE_STATUS: rf"{_BADGE} ?(status|active|enabled)",
    Role.BADGE_FIRST_DAY: rf"{_BADGE} ?{_FIRST}",
    Role.BADGE_LAST_DAY: rf"{_BADGE} ?{_LAST}",
    Role.PASS_FIRST_DAY: rf"pass ?{_FIRST}",
    Role.PASS_LAST_DAY: rf"pass ?{_LAST}",
}
LIMITING = re.compile(
    r"status|activ|abled|suspen|expir|termin|leav|lock|valid|until|revok|delet|control|\bend"
)
ACTIVE = re.compile(r"active|employed|current|enabled|valid|permanent|(full|part) ?time")
INACTIVE = re.compile(r"inactive|terminated|disabled|suspended|left|leaver|resigned|retired|archived|expired")
LOST = re.compile(r"lost|stolen|revoked|returned|damaged")
BLANK = re.compile(r"[-\u2013\u2014]*|#?n/a|na|none|null|nan|\\n", re.IGNORECASE)


@dataclass(frozen=True)
class RosterMapping:
    """The user's answers. Headings and words are keyed by `plain`."""

    columns: Mapping[str, Role] = field(default_factory=dict)
    words: Mapping[str, Status] = field(default_factory=dict)
    dates: DateOrder | None = None

    def __or__(self, newer: Self) -> "RosterMapping":
        return RosterMapping(
            {**self.columns, **newer.columns}, {**self.words, **newer.words}, newer.dates or self.dates
        )

    def role_of(self, heading: str) -> Role | None:
        if mapped := self.columns.get(plain(heading)):
            return mapped
        bare = plain(
            re.sub(r"\[.*?]|\((required|optional)\)", "", heading.casefold()).replace("#", " number")
        )
        return next((role for role, pattern in HEADINGS.items() if re.fullmatch(pattern, bare)), None)

    def status_of(self, cell: str, role: Role) -> Status | None:
        """None for a word that the user has to explain."""
        word, is_no = plain(cell), NO.fullmatch(cell) and not BLANK.fullmatch(cell)
        if role is Role.SUSPENDED and (YES.fullmatch(cell) or is_no or BLANK.fullmatch(cell)):
            return Status.INACTIVE if YES.fullmatch(cell) else Status.ACTIVE
        if YES.fullmatch(cell) or is_no:
            return Status.INACTIVE if is_no else Status.ACTIVE
        if word in self.words:
            return self.words[word]
        if INACTIVE.fullmatch(word) or (role is Role.BADGE_STATUS and LOST.fullmatch(word)):
            return Status.INACTIVE
        return Status.ACTIVE if ACTIVE.fullmatch(word) else None


@dataclass(frozen=True)
class Column:
    heading: str
    role: Role | None
    examples: list[str]
    question: str | None
    """Why the import stops until it is mapped."""


@dataclass(frozen=True)
class Layout:
    columns: list[Column]
    unknown_words: list[str]
    """Statuses that are neither plainly active nor plainly inactive."""
    question: str | None
    """The first thing that stops the import, if anything about the columns does."""


def read_layout(content: bytes, label: str, mapping: RosterMapping) -> tuple[Table, Layout]:
    table = read_table(content, label, lambda row: _is_header(row, mapping))
    # A column with no heading can be mapped by its place.
    headings = [heading or f"column {place}" for place, heading in enumerate(table.header, 1)]
    roles, columns, unknown = list(map(mapping.role_of, headings)), [], dict[str, str]()
    for place, (heading, role) in enumerate(zip(headings, roles, strict=True)):
        values = list(dict.fromkeys(row[place] for _, row in table.rows if not BLANK.fullmatch(row[place])))
        question = None
        if role in SINGLE and roles.count(role) > 1:
            rivals = (quoted(other) for other, its in zip(headings, roles, strict=True) if its is role)
            question = f"{' and '.join(rivals)} could each be the {role} column"
        elif role in NAMES and Role.NAME in roles and len(NAMES.intersection(roles)) == 2:
            question = "head the names either `name`, or `first name` and `last name`"
        elif role is None and _may_limit(heading, values):
            question = f"the column {quoted(heading)} may say who is shut out"
        elif role in (Role.STATUS, Role.SUSPENDED, Role.BADGE_STATUS):
            is_sole_status = role is Role.STATUS and roles.count(role) == 1  # So a blank needs a meaning too.
            words = dict.fromkeys(row[place] for _, row in table.rows) if is_sole_status else values
            unknown |= {plain(word): word for word in words if not mapping.status_of(word, role)}
        columns.append(Column(heading, role, values[:EXAMPLES], question))
    questions = [f"{one.question}: map it, or map it to `ignore`" for one in columns if one.question]
    if not _is_header(headings, mapping):
        listed = ", ".join(map(quoted, headings[:20]))
        questions.insert(0, f"has no header line such as name,id,groups,badges: if it is {listed}, map those")
    return table, Layout(columns, list(unknown.values())[:SAMPLE], next(iter(questions), None))


def _is_header(row: list[str], mapping: RosterMapping) -> bool:
    roles = {role for role in map(mapping.role_of, row) if role}
    return (Role.NAME in roles or NAMES - roles == {Role.NAME}) and bool(roles - NAMES - {Role.IGNORE})


def _may_limit(heading: str, values: list[str]) -> bool:
    """By its heading; or in any language, by holding days, yes and no, or the words of a status."""
    if not values:
        return False
    return bool(
        LIMITING.search(plain(heading))
        or all(YES.fullmatch(value) or NO.fullmatch(value) or value in "xX" for value in values)
        or any(INACTIVE.fullmatch(plain(value)) or LOST.fullmatch(plain(value)) for value in values)
        or any(days_in(TIME_OF_DAY.sub("", value)) for value in values[:SAMPLE])
    )
