"""What a roster would change, person by person. All that could refuse the sheet is checked here."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from sqlalchemy import select

from transom_protocol.cards import check_readable, numbers_like
from transom_protocol.door.policy import EVERY_DAY, Days
from transom_protocol.errors import InputError, UsageError
from transom_protocol.names import digest, folded, quoted
from transom_server.operations.badges import held_by
from transom_server.sheets.roster import DAY_ROLES, RosterRow, RosterSheet, with_ends
from transom_server.storage.badges import Badge
from transom_server.storage.database import batches
from transom_server.storage.gallery import Gallery
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.schema import badges, people

APOSTROPHES = "'\u2018\u2019\u02bc`"
BY_ROSTER = "the roster has "
"""How the reason for its own suspensions begins. It lifts no other."""


@dataclass(frozen=True)
class PersonChange:
    name: str
    line: int
    gains: list[str]
    loses: list[str]
    renamed_from: str | None
    needs_confirming: bool
    """The rename would give an enrolled face another name, and the import stops unless it is confirmed."""


@dataclass
class PlannedChange:
    row: RosterRow
    person: EnrolledPerson | None
    held: dict[str, Badge]
    joins: list[str] = field(default_factory=list)
    leaves: list[str] = field(default_factory=list)
    issued: dict[str, Days] = field(default_factory=dict)
    """By number: new badges, and those whose days change."""
    revoked: list[Badge] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    @property
    def days(self) -> Days:
        return with_ends(self.person.days if self.person else EVERY_DAY, self.row.days)

    @property
    def pass_days(self) -> Days:
        return with_ends(self.person.pass_days if self.person else EVERY_DAY, self.row.pass_days)

    @property
    def suspends(self) -> bool:
        return bool(self.row.inactive and self.person and not self.person.suspension)

    @property
    def resumes(self) -> bool:
        return self.row.inactive == "" and bool(
            self.person and (self.person.suspension or "").startswith(BY_ROSTER)
        )

    @property
    def needs_enrolling(self) -> bool:
        row, person = self.row, self.person
        has_pass = person and person.badge_only if row.badge_only is None else row.badge_only
        return not (row.inactive or has_pass or (person and person.consent))

    def described(self, confirmed: Collection[str]) -> PersonChange | None:
        """None if nothing changes."""
        row, person = self.row, self.person
        old_name = person.name if person and person.name != row.name and not row.inactive else None
        is_doubtful = old_name and person and person.consent and _spelling(old_name) != _spelling(row.name)
        change = PersonChange(
            person.name if person and row.inactive else row.name,
            row.line,
            [what for is_gain, what in self._effects() if is_gain],
            [what for is_gain, what in self._effects() if not is_gain],
            old_name,
            bool(is_doubtful) and folded(old_name or "") not in confirmed,
        )
        return change if change.gains or change.loses or old_name or not (person or row.inactive) else None

    def _effects(self) -> Iterator[tuple[bool, str]]:
        """Each in words, after whether it is a gain."""
        row, person = self.row, self.person
        if self.suspends:
            yield False, f"every door, being suspended for {row.inactive}"
        if self.resumes:
            yield True, "their doors again, being active"
        for is_gain, groups in ((True, self.joins), (False, self.leaves)):
            yield from ((is_gain, f"the group {group}") for group in groups)
        for number, days in self.issued.items():
            if number in self.held:
                yield _new_days(f" of the badge {number}", self.held[number].days, days)
            else:
                yield True, f"the badge {number} {days}".strip()
        yield from ((False, f"the badge {badge.number}") for badge in self.revoked)
        if row.badge_only not in (None, bool(person and person.badge_only)):
            yield bool(row.badge_only), "a badge-only pass"
        for whose, old, new in (
            ("", person.days if person else EVERY_DAY, self.days),
            (" of the pass", person.pass_days if person else EVERY_DAY, self.pass_days),
        ):
            if new != old:
                yield _new_days(whose, old, new)
        if person and not row.inactive and row.external_id not in (None, person.external_id):
            yield True, f"the id {row.external_id}"


def plan_changes(gallery: Gallery, sheet: RosterSheet) -> list[PlannedChange]:
    dated = [column.heading for column in sheet.columns if column.role in DAY_ROLES and column.examples]
    if dated and not gallery.calendar.time_zone():
        raise UsageError(f"{sheet.label}: {quoted(dated[0])} holds days, so set the site's time zone first")
    everyone, held = _concerned(gallery, sheet), defaultdict[str, dict[str, Badge]](dict)
    for some in batches([person.id for person in everyone]):
        for badge in gallery.badges.where(badges.c.person_id.in_(some), badges.c.revoked_at.is_(None)):
            held[badge.person_id][badge.number] = badge
    plan = [
        _change(row, person, held[person.id] if person else {}) for row, person in _matched(sheet, everyone)
    ]
    for change in plan:
        for days in (change.days, change.pass_days, *change.issued.values()) if dated else ():
            if days.first and not days.cover(days.first):
                raise _refusal(
                    sheet, change.row, f"the first day, {days.first}, is after the last, {days.last}"
                )
    _check_badges(gallery, sheet, plan)
    return plan


def _concerned(gallery: Gallery, sheet: RosterSheet) -> list[EnrolledPerson]:
    """Whoever has a name or an id that is on the sheet."""
    ids: set[str] = set()
    for column, texts in (
        (people.c.name_digest, [name for row in sheet.rows for name in _spellings(row.name)]),
        (people.c.external_digest, [row.external_id for row in sheet.rows if row.external_id]),
    ):
        for some in batches(texts):
            ids.update(gallery.database.values(select(people.c.id).where(column.in_([*map(digest, some)]))))
    return [person for some in batches(ids) for person in gallery.people.where(people.c.id.in_(some))]


def _matched(
    sheet: RosterSheet, everyone: Sequence[EnrolledPerson]
) -> Iterator[tuple[RosterRow, EnrolledPerson | None]]:
    by_name = {folded(person.name): person for person in everyone}
    by_spelling = {_spelling(person.name): person for person in everyone}
    by_id = {folded(person.external_id): person for person in everyone if person.external_id}
    seen: dict[tuple[str, ...], RosterRow] = {}
    for row in sheet.rows:
        namesake = by_name.get(folded(row.name)) or by_spelling.get(_spelling(row.name))
        person = by_id.get(folded(row.external_id or ""))
        if not (person or (row.external_id and namesake and namesake.external_id)):
            person = namesake
        elif namesake and namesake is not person and not row.inactive:
            raise _refusal(sheet, row, f"someone with another id is called {quoted(row.name)}; rename one")
        key = (person.id,) if person else (folded(row.name), folded(row.external_id or ""))
        if (first := seen.setdefault(key, row)) is row:
            yield row, person
        elif not (first.inactive and row.inactive):
            name = quoted((person or row).name)
            raise _refusal(sheet, row, f"this and line {first.line} are both {name}, by id or by name")


def _change(row: RosterRow, person: EnrolledPerson | None, held: dict[str, Badge]) -> PlannedChange:
    change = PlannedChange(row, person, held)
    if row.inactive and not person:
        change.left_out.append(f"{quoted(row.name)} is not added, having {row.inactive}")
    if row.inactive == "" and person and person.suspension and not change.resumes:
        change.left_out.append(
            f"{quoted(row.name)} is active there, and stays suspended: {person.suspension}"
        )
    if row.groups is not None:
        theirs = {folded(name): name for name in (person.groups if person else ())}
        change.joins = [name for key, name in row.groups.items() if key not in theirs]
        change.leaves = [name for key, name in theirs.items() if key not in row.groups]
    if row.badges is not None:
        gone = held.keys() - row.badges
        for number, ends in sorted(row.badges.items()):
            days = with_ends(held[number].days if number in held else EVERY_DAY, ends)
            try:
                if number not in held:
                    check_readable(number)
            except InputError as error:  # It may be one of theirs, as a spreadsheet has spoilt it.
                change.left_out.append(
                    f"{quoted(row.name)} keeps the badges that the row omits, since {error}"
                )
                gone &= row.lost
            else:
                if number not in held or days != held[number].days:
                    change.issued[number] = days
        change.revoked = [held[number] for number in sorted(gone)]
    return change


def _check_badges(gallery: Gallery, sheet: RosterSheet, plan: Sequence[PlannedChange]) -> None:
    """A badge changes hands only if the sheet takes it from its holder, or says that they are inactive."""
    new = {number: change for change in plan for number in change.issued if number not in change.held}
    alike = {number: numbers_like(number) for number in new}
    stored = {one.number: one for one in gallery.badges.among([*set().union(*alike.values())])}
    on_sheet = {change.person.id: change for change in plan if change.person}
    for number, change in new.items():
        try:
            if twin := next((one for one in alike[number] if new.get(one, change) is not change), None):
                raise InputError(f"{number} could be the same card as {twin}, on line {new[twin].row.line}")
            known = [stored[one] for one in sorted(alike[number]) if one in stored]
            for badge in (one for one in known if not one.revoked_at):
                holder = on_sheet.get(badge.person_id)
                if holder and holder.row.inactive and badge not in holder.revoked:
                    holder.revoked.append(badge)
                if not holder or (holder is not change and badge not in holder.revoked):
                    raise InputError(held_by(gallery.people.get(badge.person_id).name, badge, number))
        except InputError as error:
            raise _refusal(sheet, change.row, str(error)) from error
        if known and all(badge.revoked_at for badge in known):
            del change.issued[number]
            change.left_out.append(f"the badge {number} was revoked, and stays so until it is issued by hand")


def _new_days(whose: str, old: Days, new: Days) -> tuple[bool, str]:
    """It counts as a gain if it adds any day."""
    return old & new != new, f"days{whose}: now {new or 'without limit'}"


def _refusal(sheet: RosterSheet, row: RosterRow, cause: str) -> UsageError:
    return UsageError(f"{sheet.label}, line {row.line}: {cause}")


def _spelling(name: str) -> str:
    """Phones and word processors curl an apostrophe unasked."""
    return re.sub(f"[{APOSTROPHES}]", "'", folded(name))


def _spellings(name: str) -> set[str]:
    """As it is, and with each kind of apostrophe."""
    return {name, *(_spelling(name).replace("'", apostrophe) for apostrophe in APOSTROPHES)}
