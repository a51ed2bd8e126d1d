"""A restore adds what the gallery lacks. What the gallery has is newer, so it stays as it is.

So a restore loses nothing, can be run again if it is cut short, and never undoes an erasure, a revocation,
a shortened consent or the removal of a rule or a member. Someone erased as expired does come back if their
consent turns out to hold, since the clock was then wrong.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, select

from transom_protocol.errors import InputError
from transom_protocol.progress import Progress, unreported
from transom_server.retention.withdrawals import apply_withdrawals, revoke_withdrawn
from transom_server.settings import PrivacySettings
from transom_server.storage import names
from transom_server.storage.audit import Action, merges, note, subjects
from transom_server.storage.backup import KEY_FILES, keys, opened_backup
from transom_server.storage.cameras import rename_door
from transom_server.storage.database import batches
from transom_server.storage.gallery import Gallery
from transom_server.storage.looks import first_version
from transom_server.storage.merging import repeat_merges
from transom_server.storage.schema import (
    allowed,
    allowed_groups,
    audit,
    badges,
    cameras,
    closed_days,
    earlier_consents,
    groups,
    looks,
    members,
    new_id,
    now,
    people,
    site,
    stored_columns,
    templates,
    tokens,
    visits,
)

# Each batch is one transaction, short enough that a running server's visits do not wait long.
PEOPLE_AT_ONCE = 50
VISITS_AT_ONCE = 2000


@dataclass
class Restored:
    person_ids: set[str] = field(default_factory=set)
    cameras: set[str] = field(default_factory=set)
    group_ids: set[str] = field(default_factory=set)
    tokens: int = 0
    visits: int = 0
    people_withheld: int = 0
    """Erased since the backup."""
    people_suspended: int = 0
    """Restored, but their consent has expired."""
    names_taken: list[str] = field(default_factory=list)
    """Enrolled anew since the backup; the newer enrolment stays."""
    keys_differing: list[str] = field(default_factory=list)
    """The data folder has another key of this name, which stays."""


def restore(
    gallery: Gallery, file: Path, privacy: PrivacySettings, progress: Progress = unreported
) -> Restored:
    restored = Restored()
    with _opened_as_of_now(file, gallery) as source:
        _restore_keys(gallery.folder, source, restored)
        with gallery.database.reading() as target:
            outdated_here, outdated_there = _outdated(target, source), _outdated(source, target)
        gallery.people.erase_all(outdated_here, Action.EXPIRED)
        _restore_access(gallery, source, restored)
        _make_way_for_merged(gallery, source)
        apply_withdrawals(gallery)
        ids = sorted(_ids(source, people) - outdated_there)
        restored.people_withheld = len(outdated_there)
        for batch in progress(batches(ids, PEOPLE_AT_ONCE), "Restoring"):
            _restore_people(gallery, source, batch, restored)
        _restore_visits(gallery, source, privacy, restored)
    gallery.audit.note(Action.RESTORED)
    return restored


@contextmanager
def _opened_as_of_now(file: Path, gallery: Gallery) -> Iterator[Connection]:
    """A copy of the backup, with the renames and merges that were made after it."""
    with opened_backup(file, gallery.folder) as backup:
        with backup.writing() as copy:
            _repeat_renames(copy, gallery)
            _repeat_merges(copy, gallery)
        with backup.reading() as source:
            yield source


def _repeat_renames(copy: Connection, gallery: Gallery) -> None:
    """Give the copy's doors the names that they have now, so that their visits and rules find them."""
    name_now = {camera.topic_name: camera.name for camera in gallery.cameras.all()}
    topics = {row["name"]: row["topic_name"] or row["name"] for row in _rows(copy, cameras)}
    new = {name: name_now[topic] for name, topic in topics.items() if name_now.get(topic, name) != name}
    while held := {name for name in new if new[name] in topics.keys() - new.keys()}:
        new = {name: new[name] for name in new.keys() - held}
    by_way_of = {name: new_id() for name in new}  # Two may have swapped.
    for name, interim in by_way_of.items():
        rename_door(copy, name, interim)
    for name, interim in by_way_of.items():
        rename_door(copy, interim, new[name])


def _repeat_merges(copy: Connection, gallery: Gallery) -> None:
    """Or a merged record would count as erased. Its audit stays as it was, since nothing new is done."""
    with gallery.database.reading() as target:
        successors = gallery.audit.successors(target)
    audited = _ids(copy, audit)
    emptied = set(repeat_merges(copy, successors))
    for table, ids in ((people, emptied), (audit, _ids(copy, audit) - audited)):
        for some in batches(ids):
            copy.execute(delete(table).where(table.c.id.in_(some)))


def _make_way_for_merged(gallery: Gallery, source: Connection) -> None:
    """Erase the records whose looks are about to come back with the one that they were merged into."""
    with gallery.database.reading() as target:
        successors, coming = gallery.audit.successors(target), _ids(source, people) - _ids(target, people)
    gallery.people.erase_all([one for one in merges(source) if successors.get(one) in coming], Action.ERASED)


def _outdated(holder: Connection, other: Connection) -> set[str]:
    """Those in `holder` whom `other` erased as expired, after a change of consent that `holder` missed."""
    # Under schema 1, a further look was audited as an enrolment, and replaced the consent.
    changes = select(audit.c.id, audit.c.subject).where(
        audit.c.action.in_((Action.CONSENT_RENEWED, Action.ENROLLED))
    )
    missed = {subject for _, subject in set(other.execute(changes)) - set(holder.execute(changes))}
    return (missed & subjects(other, Action.EXPIRED) & _ids(holder, people)) - _ids(other, people)


def _restore_keys(folder: Path, source: Connection, restored: Restored) -> None:
    for name, content in source.execute(select(keys)):
        file = folder / Path(name).name
        try:
            if file.match(KEY_FILES) and not file.exists():
                file.touch(mode=0o600)
                file.write_bytes(content)
            elif file.read_bytes() != content:
                restored.keys_differing.append(str(file))
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from error


def _restore_access(gallery: Gallery, source: Connection, restored: Restored) -> None:
    """The audit, doors, groups and tokens, together, so that nothing revoked is valid even for a moment."""
    with gallery.database.changing() as target:
        _add(target, audit, _absent(source, target, audit))
        new_tokens = _absent(source, target, tokens)
        _add(target, tokens, new_tokens)
        known = _rows(target, cameras)
        names_taken = {names.folded(row["name"]) for row in known}
        keys_taken = {row["public_key"] for row in known}
        new_cameras = [
            row
            for row in _absent(source, target, cameras)
            if names.folded(row["name"]) not in names_taken and row["public_key"] not in keys_taken
        ]
        _add(target, cameras, new_cameras)
        gallery.audit.settle_bare_ids(target)
        withdrawn = revoke_withdrawn(gallery.audit, target)
        restored.cameras = {row["name"] for row in new_cameras if row["id"] not in withdrawn}
        _restore_groups(source, target, withdrawn, restored)
        _restore_calendar(source, target)
    restored.tokens = sum(row["id"] not in withdrawn for row in new_tokens)


def _restore_groups(source: Connection, target: Connection, withdrawn: set[str], restored: Restored) -> None:
    """A newer group of the same name is another group, and gets neither the members nor the rules."""
    taken = set(target.scalars(select(groups.c.name_digest)))
    lost = [
        row
        for row in _absent(source, target, groups)
        if not {row["id"], row["name_digest"]} & (withdrawn | taken)
    ]
    _add(target, groups, lost)
    restored.group_ids = {row["id"] for row in lost}
    paired = set(target.scalars(select(cameras.c.name)))
    _relink(
        source,
        target,
        allowed_groups,
        camera=(paired, restored.cameras),
        group_id=(_ids(target, groups), restored.group_ids),
    )


def _restore_calendar(source: Connection, target: Connection) -> None:
    if not _rows(target, site):
        _add(target, site, _rows(source, site))
    reopened, doors = subjects(target, Action.DAY_REOPENED), {None, *target.scalars(select(cameras.c.name))}
    closed = {(row["day"], row["camera"]) for row in _rows(target, closed_days)}
    for row in _absent(source, target, closed_days):
        if row["id"] not in reopened and row["camera"] in doors and (row["day"], row["camera"]) not in closed:
            _add(target, closed_days, [row])


def _relink(source: Connection, target: Connection, table: Table, **ends: tuple[set[str], set[str]]) -> None:
    """Copy the links that were lost with one of their ends. Each end is what is here, and what came back."""
    between = [table.c[column].in_(here) for column, (here, _) in ends.items()]
    linked = {tuple(row[column] for column in ends) for row in _rows(target, table, *between)}
    lost = [
        row
        for row in _rows(source, table, *between)
        if any(row[column] in back for column, (_, back) in ends.items())
        and tuple(row[column] for column in ends) not in linked
    ]
    _add(target, table, lost)


def _restore_people(gallery: Gallery, source: Connection, ids: Sequence[str], restored: Restored) -> None:
    with gallery.database.changing() as target:
        withdrawn, expired = gallery.audit.withdrawn(target), subjects(target, Action.EXPIRED)
        withdrawn = set(map(first_version, withdrawn))
        present = set(target.scalars(select(people.c.id).where(people.c.id.in_(ids))))
        for row in _rows(source, people, people.c.id.in_(set(ids) - present)):
            has_expired = row["expires_at"] <= now()
            if row["id"] in withdrawn or (has_expired and row["id"] in expired):
                restored.people_withheld += 1
            elif _rows(target, people, people.c.name_digest == row["name_digest"]):
                # Or erasing the newer enrolment would let this one in at the next restore.
                gallery.audit.keep_withdrawn([row["id"]])
                note(target, Action.WITHDRAWN, row["id"])
                restored.names_taken.append(row["name"])
            else:
                _copy_person(source, target, row, withdrawn)
                restored.person_ids.add(row["id"])
                restored.people_suspended += has_expired
                present.add(row["id"])
        paired = set(target.scalars(select(cameras.c.name)))
        whom = present, restored.person_ids
        _relink(source, target, allowed, person_id=whom, camera=(paired, restored.cameras))
        _relink(source, target, members, person_id=whom, group_id=(_ids(target, groups), restored.group_ids))


def _copy_person(source: Connection, target: Connection, person: dict[str, Any], withdrawn: set[str]) -> None:
    """An external id or a badge that has since gone to someone else stays with them."""
    if (digest := person["external_digest"]) and _rows(target, people, people.c.external_digest == digest):
        person |= {"external_id": None, "external_digest": None}
    _add(target, people, [person])
    for badge in _rows(source, badges, badges.c.person_id == person["id"]):
        if badge["id"] not in withdrawn and not _rows(target, badges, badges.c.digest == badge["digest"]):
            _add(target, badges, [badge])
    _add(
        target,
        earlier_consents,
        _rows(source, earlier_consents, earlier_consents.c.person_id == person["id"]),
    )
    for look in _rows(source, looks, looks.c.person_id == person["id"]):
        if first_version(look["id"]) not in withdrawn:
            _add(target, looks, [look])
            _add(target, templates, _rows(source, templates, templates.c.look_id == look["id"]))


def _restore_visits(
    gallery: Gallery, source: Connection, privacy: PrivacySettings, restored: Restored
) -> None:
    """Numbered downwards from the oldest here, so that pages still run from new to old."""
    recent = select(visits).where(visits.c.decided_at >= now() - timedelta(days=privacy.visit_days))
    for batch in (
        source.execute(recent.order_by(visits.c.number.desc())).mappings().partitions(VISITS_AT_ONCE)
    ):
        with gallery.database.changing() as target:
            here = set(target.scalars(select(visits.c.id).where(visits.c.id.in_(row["id"] for row in batch))))
            oldest = min(1, target.scalar(select(func.min(visits.c.number))) or 0)
            enrolled = _ids(target, people)
            rows = [dict(row) for row in batch if row["id"] not in here]
            for age, row in enumerate(rows, 1):
                row["number"] = oldest - age
                for link in ("person_id", "badge_holder_id"):
                    if row[link] and row[link] not in enrolled:
                        row |= {link: None, "group": None}
            _add(target, visits, rows)
        restored.visits += len(rows)


def _ids(connection: Connection, table: Table) -> set[str]:
    return set(connection.scalars(select(table.c.id)))


def _rows(connection: Connection, table: Table, *conditions: ColumnElement[bool]) -> list[dict[str, Any]]:
    return [
        dict(row) for row in connection.execute(select(*stored_columns(table)).where(*conditions)).mappings()
    ]


def _absent(source: Connection, target: Connection, table: Table) -> list[dict[str, Any]]:
    present = _ids(target, table)
    return [row for row in _rows(source, table) if row["id"] not in present]


def _add(target: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        target.execute(insert(table), rows)
