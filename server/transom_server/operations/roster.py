"""Brings the gallery in line with a roster. Whoever is not on the sheet stays as they are."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

from transom_protocol.cards import numbers_like
from transom_protocol.errors import UsageError
from transom_protocol.names import folded, quoted
from transom_protocol.progress import Progress, unreported
from transom_server.operations.actor import Actor
from transom_server.operations.badges import issue_badge, revoke_badges
from transom_server.operations.groups import add_members, create_group, remove_members
from transom_server.operations.people import add_person, amend_person
from transom_server.operations.roster_mapping import keep_mapping, kept_mapping
from transom_server.operations.roster_plan import BY_ROSTER, PersonChange, PlannedChange, plan_changes
from transom_server.operations.suspension import resume, suspend
from transom_server.sheets.roster import read_roster
from transom_server.sheets.roster_columns import RosterMapping
from transom_server.storage.database import batches
from transom_server.storage.schema import people
from transom_server.storage.tokens import Role

PEOPLE_AT_ONCE = 10
NO_ANSWERS = RosterMapping()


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
    with gallery.database.reading():
        plan, on_roster = plan_changes(gallery, sheet), gallery.database.count(people.c.id.is_not(None))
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


def _carry_out(actor: Actor, needed: Sequence[PlannedChange], progress: Progress) -> None:
    """A badge that changes hands is revoked as it is issued, so a second run does not find it revoked."""
    wanted = {
        alike for one in needed for number in one.issued.keys() - one.held for alike in numbers_like(number)
    }
    changing_hands = {badge.id for one in needed for badge in one.revoked if badge.number in wanted}
    ordered = sorted(needed, key=lambda change: not change.suspends)
    work = partial(_apply, actor, changing_hands)
    actor.gallery.database.in_turns(work, progress(batches(ordered, PEOPLE_AT_ONCE), "Importing"))


def _apply(actor: Actor, changing_hands: Collection[str], changes: Sequence[PlannedChange]) -> None:
    gallery, joining, leaving = actor.gallery, defaultdict(list), defaultdict(list)
    for change in changes:
        row, person = change.row, change.person
        revoke_badges(actor, *(badge.id for badge in change.revoked if badge.id not in changing_hands))
        if person and row.inactive:
            if change.suspends:
                suspend(actor, person.id, BY_ROSTER + row.inactive)
            continue
        write = partial(amend_person, actor, person.id) if person else partial(add_person, actor)
        person = write(
            name=row.name,
            external_id=row.external_id,
            badge_only=row.badge_only,
            days=change.days,
            pass_days=change.pass_days,
        )
        if change.resumes:
            resume(actor, person.id)
        for number, days in change.issued.items():
            if changing_hands and number not in change.held:
                before = (
                    one for one in gallery.badges.among(sorted(numbers_like(number))) if not one.revoked_at
                )
                revoke_badges(actor, *(one.id for one in before if one.id in changing_hands))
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
