"""A restore adds the records that the gallery lacks, less whatever was taken away after the backup.

It changes nothing that the gallery has. Where that would be wrong, because the backup is the later of the
two or has another record of the same name, it refuses. One that is cut short can be run again.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Table, delete, func, select

from transom_protocol.errors import InputError
from transom_protocol.names import folded, quoted
from transom_protocol.progress import Progress, unreported
from transom_server.operations.actor import Actor
from transom_server.operations.door_settings import restricted_settings
from transom_server.operations.erasure import erase_all
from transom_server.operations.withdrawals import apply_withdrawals
from transom_server.settings import PrivacySettings
from transom_server.storage import schema
from transom_server.storage.audit import Action
from transom_server.storage.backup import KEY_FILES, keys, opened_backup
from transom_server.storage.database import batches
from transom_server.storage.errors import Conflict
from transom_server.storage.gallery import Gallery
from transom_server.storage.restrictions import Restricted, Restriction
from transom_server.storage.schema import audit, badges, cameras, doors, groups, now, people, tokens, visits
from transom_server.storage.tokens import Role

Row = dict[str, Any]

PEOPLE_AT_ONCE = 10
UNIQUE = {
    doors: ("name", "first_name"),
    cameras: ("name", "first_name", "public_key"),
    groups: ("name",),
    tokens: (),
    people: ("name", "external_id"),
}
"""The kinds of record, each before those that refer to it, with what no two of them may share."""
OF_A_PERSON = (
    schema.earlier_consents,
    schema.invitations,
    schema.looks,
    schema.members,
    schema.person_rules,
    schema.personal_changes,
)
CHANGE_NOTHING = Action.BACKED_UP, Action.RESTORED, Action.EXPORTED
INTO_AN_EMPTY_ONE = (
    "Nothing has changed. Restore into an empty gallery: stop the server, and move gallery.sqlite3* out of "
    "the data folder or name an empty database"
)
TAKEN_AWAY: dict[str, str] = {
    Restricted.MEMBERSHIP: "{subject} is not in {target}",
    Restricted.RULE: "{subject} has no rule at {target}",
    Restricted.PASS: "{subject} has no badge-only pass",
    Restricted.SUSPENSION: "{subject} is suspended",
    Restricted.DAYS: "{subject} is limited to the days {value}",
    Restricted.PASS_DAYS: "the pass of {subject} is limited to the days {value}",
    Restricted.CONSENT: "the consent of {subject} ends at {value}",
    Restricted.ADVANCE_CONSENT: "{subject} has no consent on record",
    Restricted.INVITATION: "{subject} is not invited",
    Restricted.LEARNING: "the looks of {subject} are not learned",
    Restricted.MODE: "{subject} is in the mode {value}",
    Restricted.SETTINGS: "{subject} is {value}",
    Restricted.PIN: "{subject} needs a new PIN",
    Restricted.CAMERA: "the camera {subject} was moved, and has to be paired again",
    Restricted.CLOSED_DAY: "{value} is a closed day",
    Restricted.TIME_ZONE: "the time zone is {value}",
}


@dataclass
class Restored:
    person_ids: set[str] = field(default_factory=set)
    people: list[str] = field(default_factory=list)
    cameras: set[str] = field(default_factory=set)
    doors: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    tokens: int = 0
    visits: int = 0
    people_withheld: int = 0
    """Erased since the backup."""
    people_suspended: int = 0
    """Restored, but their consent has expired."""
    taken_away: list[str] = field(default_factory=list)
    """A line about each thing that comes back narrower than the backup has it."""
    keys_differing: list[str] = field(default_factory=list)
    """The data folder has another key of this name, which stays."""


def restore(
    actor: Actor,
    file: Path,
    privacy: PrivacySettings,
    progress: Progress = unreported,
    *,
    dry_run: bool = False,
) -> Restored:
    actor.require(Role.ADMIN)
    gallery, in_turns = actor.gallery, actor.gallery.database.in_turns
    with opened_backup(file, gallery.folder) as backup:
        _refuse_if_later(backup, gallery)
        restored = _bring_up_to_date(backup, gallery)
        new = {table: _new_records(backup, gallery, table) for table in UNIQUE}
        _describe(backup, gallery, new, restored)
        restored.keys_differing = _restore_keys(backup, gallery.folder, dry_run=dry_run)
        oldest = now() - timedelta(days=privacy.visit_days)
        recent = visits.c.decided_at >= oldest
        lost_visits = _absent(backup, gallery, visits, recent, order=visits.c.number.desc())
        if dry_run:
            restored.visits = sum(map(len, lost_visits))
            return restored
        for table in (audit, schema.restrictions):
            in_turns(_inserter(actor, table), _absent(backup, gallery, table))
        apply_withdrawals(actor)
        _add_site(actor, backup, new)
        in_turns(
            partial(_add_people, actor, backup), progress(batches(new[people], PEOPLE_AT_ONCE), "Restoring")
        )
        in_turns(partial(_add_visits, actor, restored), lost_visits)
        events = schema.door_events
        in_turns(_inserter(actor, events), _absent(backup, gallery, events, events.c.happened_at >= oldest))
    actor.note(Action.RESTORED)
    return restored


def _refuse_if_later(backup: Gallery, gallery: Gallery) -> None:
    """By the audit's ids, and not by its times, since a clock may have been wrong."""
    here = set().union(*(_ids(gallery, table) for table in UNIQUE))
    about = set(backup.database.values(select(audit.c.subject).distinct()))
    if here & about and any(_absent(backup, gallery, audit, audit.c.action.not_in(CHANGE_NOTHING))):
        raise Conflict(
            f"{backup.database.label}: has changes that this gallery has missed. {INTO_AN_EMPTY_ONE}"
        )


def _bring_up_to_date(backup: Gallery, gallery: Gallery) -> Restored:
    """Repeats on the working copy of the backup all that the gallery and its file know to be taken away."""
    known, its = gallery.withdrawals, backup.withdrawals
    expired = gallery.audit.subjects(Action.EXPIRED)
    its.file.add(known.ids() | (known.file.bare_ids() - expired))  # Schema 1 listed the expired too.
    its.file.add_merges(known.merges())
    its.file.add_restrictions(known.unfiled_restrictions() + known.file.restrictions())
    # Someone erased as expired returns if their consent holds after all, since the clock was then wrong.
    consents = select(*audit.c["id", "subject"]).where(
        audit.c.action.in_((Action.CONSENT_RENEWED, Action.ENROLLED))
    )
    changed = {who for _, who in set(gallery.database.rows(consents)) - set(backup.database.rows(consents))}
    history = {table: _ids(backup, table) for table in (audit, schema.restrictions)}
    before, here = _ids(backup, people), set().union(*(_ids(gallery, table) for table in (*UNIQUE, badges)))
    names = {row["id"]: row["name"] for table in UNIQUE for row in _rows(backup, table)}
    names |= {badge.id: f"the badge {badge.number}" for badge in backup.badges.all()}
    repeated = apply_withdrawals(Actor(backup), of_the_site=True)
    changed |= _ids(backup, people, people.c.expires_at <= now())
    erase_all(Actor(backup), (expired & changed) - here, Action.EXPIRED)
    with backup.database.writing() as copy:  # Nothing new was done, so its history stays as it was.
        for table, ids in history.items():
            for some in batches(_ids(backup, table) - ids):
                copy.execute(delete(table).where(table.c.id.in_(some)))
    gone = before - _ids(backup, people) - its.file.merges().keys()
    has_calendar, unchanged = gallery.calendar.time_zone(), here | gone
    lines = (
        TAKEN_AWAY[one.kind].format(
            subject=names.get(one.subject), target=names.get(one.target), value=_in_words(one)
        )
        for one in repeated
        if one.subject not in unchanged and (one.subject in names or not has_calendar)
    )
    return Restored(people_withheld=len(gone), taken_away=list(dict.fromkeys(lines)))


def _in_words(one: Restriction) -> str | None:
    if one.kind != Restricted.SETTINGS:
        return one.value
    settings = {key: value for key, value in restricted_settings(one).items() if value != []}
    words = {"mode": "in the mode {}", "locked_down": "locked down"}
    return ", ".join(
        (words.get(key, f"set to {key} = {{}}") if value else f"without {key}").format(value)
        for key, value in settings.items()
    )


def _new_records(backup: Gallery, gallery: Gallery, table: Table) -> list[Row]:
    taken = {(key, folded(row[key])) for row in _rows(gallery, table) for key in UNIQUE[table] if row[key]}
    new = []
    for row in (row for rows in _absent(backup, gallery, table) for row in rows):
        if not any((key, folded(row[key] or "")) in taken for key in UNIQUE[table]):
            new.append(row)
        elif not row.get("revoked_at"):
            raise Conflict(
                f"{backup.database.label}: has {quoted(row['name'])} among its {table.name}, and this "
                f"gallery has another record with that name or id. {INTO_AN_EMPTY_ONE}"
            )
    return new


def _describe(
    backup: Gallery, gallery: Gallery, new: Mapping[Table, Sequence[Row]], restored: Restored
) -> None:
    valid = {
        table: sorted(row["name"] for row in rows if not row.get("revoked_at")) for table, rows in new.items()
    }
    restored.people, restored.doors, restored.groups = valid[people], valid[doors], valid[groups]
    restored.cameras, restored.tokens = set(valid[cameras]), len(valid[tokens])
    restored.person_ids = set(names := {row["id"]: row["name"] for row in new[people]})
    restored.people_suspended = sum(row["expires_at"] <= now() for row in new[people])
    theirs = {one.number: names[one.person_id] for one in backup.badges.all() if one.person_id in names}
    for known in gallery.badges.among(list(theirs)):
        restored.taken_away.append(f"{theirs[known.number]} does not hold the badge {known.number}")


def _restore_keys(backup: Gallery, folder: Path, *, dry_run: bool) -> list[str]:
    """Returns those that differ."""
    differing = []
    for name, content in backup.database.rows(select(keys)):
        file = folder / Path(name).name
        try:
            if file.exists() and file.read_bytes() != content:
                differing.append(str(file))
            elif file.match(KEY_FILES) and not (dry_run or file.exists()):
                file.touch(mode=0o600)
                file.write_bytes(content)
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from error
    return differing


def _add_site(actor: Actor, backup: Gallery, new: Mapping[Table, Sequence[Row]]) -> None:
    """All but the people, in one transaction."""
    gallery, rules = actor.gallery, schema.group_rules
    with actor.changing():
        for table in (doors, cameras, groups, tokens):
            actor.insert(table, *new[table])
        for group in new[groups]:
            actor.insert(rules, *_rows(backup, rules, rules.c.group_id == group["id"]))
        if not gallery.calendar.time_zone():
            actor.insert(schema.site, *_rows(backup, schema.site))
        if not _rows(gallery, schema.roster_mapping):
            actor.insert(schema.roster_mapping, *_rows(backup, schema.roster_mapping))
        closed = {(row["day"], row["door_id"]) for row in _rows(gallery, schema.closed_days)}
        reopened = gallery.audit.subjects(Action.DAY_REOPENED)
        for row in _rows(backup, schema.closed_days):
            if row["id"] not in reopened and (row["day"], row["door_id"]) not in closed:
                actor.insert(schema.closed_days, row)


def _add_people(actor: Actor, backup: Gallery, rows: Sequence[Row]) -> None:
    """Each whole. A badge that the gallery knows stays as it is there."""
    looks, templates = schema.looks, schema.templates
    gallery, ids = actor.gallery, [row["id"] for row in rows]
    with actor.changing(looks=True):
        actor.insert(people, *rows)
        for table in OF_A_PERSON:
            actor.insert(table, *_rows(backup, table, table.c.person_id.in_(ids)))
        theirs = templates.c.look_id.in_(select(looks.c.id).where(looks.c.person_id.in_(ids)))
        actor.insert(templates, *_rows(backup, templates, theirs))
        held = _rows(backup, badges, badges.c.person_id.in_(ids))
        actor.insert(badges, *[row for row in held if not gallery.badges.among([row["number"]])])


def _add_visits(actor: Actor, restored: Restored, rows: Sequence[Row]) -> None:
    """Numbered downwards from the oldest here, so that pages still run from new to old."""
    links = "person_id", "badge_holder_id"
    with actor.changing() as connection:
        oldest = min(1, connection.scalar(select(func.min(visits.c.number))) or 0)
        enrolled = _ids(actor.gallery, people, people.c.id.in_({row[link] for row in rows for link in links}))
        for age, row in enumerate(rows, 1):
            row["number"] = oldest - age
            for link in links:
                if row[link] and row[link] not in enrolled:
                    row |= {link: None, "group": None}
        actor.insert(visits, *rows)
    restored.visits += len(rows)


def _inserter(actor: Actor, table: Table) -> Callable[[list[Row]], None]:
    return lambda rows: actor.insert(table, *rows)


def _ids(gallery: Gallery, table: Table, *which: ColumnElement[bool]) -> set[str]:
    return set(gallery.database.values(select(table.c.id).where(*which)))


def _rows(gallery: Gallery, table: Table, *which: ColumnElement[bool]) -> list[Row]:
    query = select(*schema.stored_columns(table)).where(*which)
    columns = query.selected_columns.keys()
    return [dict(zip(columns, row, strict=True)) for row in gallery.database.rows(query)]


def _absent(
    backup: Gallery,
    gallery: Gallery,
    table: Table,
    *which: ColumnElement[bool],
    order: ColumnElement[Any] | None = None,
) -> Iterator[list[Row]]:
    """The rows that only the backup has, some at a time."""
    for some in batches(backup.database.values(select(table.c.id).where(*which).order_by(order))):
        if lost := set(some) - _ids(gallery, table, table.c.id.in_(some)):
            found = {row["id"]: row for row in _rows(backup, table, table.c.id.in_(lost))}
            yield [found[one] for one in some if one in lost]
