"""Brings the gallery in line with a roster. Whoever is not on the sheet stays as they are."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import func, select

from transom_protocol.cards import check_readable, numbers_like
from transom_protocol.door.policy import EVERY_DAY, Days
from transom_protocol.errors import InputError, UsageError
from transom_protocol.names import digest, folded, quoted
from transom_protocol.progress import Progress, unreported
from transom_server.enrolment.roster_columns import RosterMapping
from transom_server.enrolment.roster_sheet import DAY_ROLES, RosterRow, RosterSheet, read_roster, with_ends
from transom_server.operations.actor import Actor
from transom_server.operations.badges import held_by, issue_badge, revoke_badges
from transom_server.operations.groups import add_members, create_group, remove_members
from transom_server.operations.people import add_person, amend_person
from transom_server.operations.roster_mapping import keep_mapping, kept_mapping
from transom_server.operations.suspension import resume, suspend
from transom_server.storage.badges import Badge
from transom_server.storage.database import batches
from transom_server.storage.gallery import Gallery
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.schema import badges, people
from transom_server.storage.tokens import Role

APOSTROPHES = "'\u2018\u2019\u02bc`"
PEOPLE_AT_ONCE = 10
BY_ROSTER = "the roster has "
"""How the reason for its own suspensions begins. It lifts no other."""
NO_ANSWERS = RosterMapping()


@dataclass(frozen=True)
class PersonChange:
    name: str
    line: int
    gains: list[str]
    loses: list[str]
    renamed_from: str | None
    needs_confirming: bool
    """The rename would give an enrolled face another name, and the import stops unless it is confirmed."""


@dataclass(frozen=True)
class RosterReport:
    added: list[str]
    changed: list[str]
    unchanged: int
    changes: list[PersonChange]
    new_groups: list[str]
    badges_revoked: int
    groups_left: int
    """How many times someone was taken out of a group."""
    needs_enrolling: int
    """How many on the sheet have neither a face nor a badge-only pass."""
    not_on_sheet: int
    left_out: list[str]
    """A line about each thing on the sheet that was not given."""
    unused_columns: list[str]


@dataclass
class _Change:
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


def import_roster(
    actor: Actor,
    content: bytes,
    label: str,
    answers: RosterMapping = NO_ANSWERS,
    *,
    renames: Collection[str] = (),
    dry_run: bool = False,
    progress: Progress = unreported,
) -> RosterReport:
    """The whole sheet is checked before anything changes. An import that was cut short can be run again.

    `renames` are the present names of those with a face whom the sheet may rename.
    """
    actor.require(Role.ADMIN)
    gallery, confirmed = actor.gallery, set(map(folded, renames))
    groups = {folded(group.name) for group in gallery.groups.all()}
    sheet = read_roster(content, label, kept_mapping(gallery) | answers, groups)
    with gallery.database.reading() as connection:
        plan = _plan(gallery, sheet)
        on_roster = connection.execute(select(func.count()).select_from(people)).scalar_one()
    found = [(change, words) for change in plan if (words := change.described(confirmed))]
    needed, changes = [change for change, _ in found], [words for _, words in found]
    if not dry_run:
        for one in changes:
            if one.needs_confirming:
                raise UsageError(
                    f"{label}, line {one.line}: by its id, this gives the name {quoted(one.name)} to the "
                    f"face of {quoted(str(one.renamed_from))}. Confirm the rename, or correct the id"
                )
        if answers != NO_ANSWERS:
            keep_mapping(actor, answers)
        _carry_out(actor, needed, progress)
    joined = {folded(name): name for change in reversed(needed) for name in change.joins}
    return RosterReport(
        added=[words.name for change, words in found if not change.person],
        changed=[words.name for change, words in found if change.person],
        unchanged=sum(bool(one.person) for one in plan) - sum(bool(one.person) for one in needed),
        changes=changes,
        new_groups=[name for key, name in sorted(joined.items()) if key not in groups],
        badges_revoked=sum(len(change.revoked) for change in needed),
        groups_left=sum(len(change.leaves) for change in needed),
        needs_enrolling=sum(change.needs_enrolling for change in plan),
        not_on_sheet=on_roster - sum(bool(change.person) for change in plan),
        left_out=[f"line {change.row.line}: {what}" for change in plan for what in change.left_out],
        unused_columns=[one.heading for one in sheet.columns if not one.role and one.examples],
    )


def _plan(gallery: Gallery, sheet: RosterSheet) -> list[_Change]:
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


def _change(row: RosterRow, person: EnrolledPerson | None, held: dict[str, Badge]) -> _Change:
    change = _Change(row, person, held)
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


def _check_badges(gallery: Gallery, sheet: RosterSheet, plan: Sequence[_Change]) -> None:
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


def _carry_out(actor: Actor, needed: Sequence[_Change], progress: Progress) -> None:
    """A badge that changes hands is revoked as it is issued, so a second run does not find it revoked."""
    wanted = {
        alike for one in needed for number in one.issued.keys() - one.held for alike in numbers_like(number)
    }
    changing_hands = {badge.id for one in needed for badge in one.revoked if badge.number in wanted}
    ordered = sorted(needed, key=lambda change: not change.suspends)
    work = partial(_apply, actor, changing_hands)
    actor.gallery.database.in_turns(work, progress(batches(ordered, PEOPLE_AT_ONCE), "Importing"))


def _apply(actor: Actor, changing_hands: Collection[str], changes: Sequence[_Change]) -> None:
    gallery, joining, leaving = actor.gallery, defaultdict(list), defaultdict(list)
    for change in changes:
        row, person = change.row, change.person
        revoke_badges(actor, *(badge.id for badge in change.revoked if badge.id not in changing_hands))
        if person and row.inactive:
            if change.suspends:
                suspend(actor, person.id, BY_ROSTER + row.inactive)
            continue
        person = amend_person(
            actor,
            (person or add_person(actor, row.name)).id,
            name=row.name,
            external_id=row.external_id,
            badge_only=row.badge_only,
            days=change.days,
            pass_days=change.pass_days,
        )
        if change.resumes:
            resume(actor, person.id)
        for number, days in change.issued.items():
            before = gallery.badges.among([] if number in change.held else sorted(numbers_like(number)))
            revoke_badges(
                actor, *(one.id for one in before if one.id in changing_hands and not one.revoked_at)
            )
            issue_badge(actor, person.id, number, days)
        for name in change.joins:
            joining[name].append(person.id)
        for name in change.leaves:
            leaving[name].append(person.id)
    for name, ids in joining.items():
        add_members(actor, (gallery.groups.find(name) or create_group(actor, name)).id, ids)
    for name, ids in leaving.items():
        if group := gallery.groups.find(name):
            remove_members(actor, group.id, ids)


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
