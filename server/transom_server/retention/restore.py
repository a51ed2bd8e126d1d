"""A restore adds what the gallery lacks. What the gallery has is newer, so it stays as it is.

So a restore loses nothing, can be run again if it is cut short, and never undoes an erasure, a revocation,
a shortened consent or a removal from a camera's list. Someone erased as expired does come back if their
consent turns out to hold, since the clock was then wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, insert, select

from transom_protocol.errors import InputError
from transom_protocol.progress import Progress, unreported
from transom_server.retention.housekeeping import apply_withdrawals, revoke_withdrawn
from transom_server.settings import PrivacySettings
from transom_server.storage import names
from transom_server.storage.audit import Action, note, subjects
from transom_server.storage.backup import KEY_FILES, keys, opened_backup
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import (
    allowed,
    audit,
    cameras,
    earlier_consents,
    looks,
    now,
    people,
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
    with opened_backup(file, gallery.folder) as backup, backup.reading() as source:
        _restore_keys(gallery.folder, source, restored)
        with gallery.database.reading() as target:
            outdated_here, outdated_there = _outdated(target, source), _outdated(source, target)
        gallery.people.erase_all(outdated_here, Action.EXPIRED)
        _restore_access(gallery, source, restored)
        apply_withdrawals(gallery)
        ids = sorted(_ids(source, people) - outdated_there)
        restored.people_withheld = len(outdated_there)
        batches = [ids[start : start + PEOPLE_AT_ONCE] for start in range(0, len(ids), PEOPLE_AT_ONCE)]
        for batch in progress(batches, "Restoring"):
            _restore_people(gallery, source, batch, restored)
        _restore_visits(gallery, source, privacy, restored)
    gallery.audit.note(Action.RESTORED)
    return restored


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
    """The audit, cameras and tokens, together, so that nothing revoked is valid even for a moment."""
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
    restored.tokens = sum(row["id"] not in withdrawn for row in new_tokens)
    restored.cameras = {row["name"] for row in new_cameras if row["id"] not in withdrawn}


def _restore_people(gallery: Gallery, source: Connection, ids: Sequence[str], restored: Restored) -> None:
    with gallery.database.changing() as target:
        withdrawn, expired = gallery.audit.withdrawn(target), subjects(target, Action.EXPIRED)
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
                _copy_person(source, target, row)
                restored.person_ids.add(row["id"])
                restored.people_suspended += has_expired
                present.add(row["id"])
        paired = set(target.scalars(select(cameras.c.name)))
        listed = _rows(target, allowed, allowed.c.person_id.in_(present))
        for row in _rows(source, allowed, allowed.c.person_id.in_(present), allowed.c.camera.in_(paired)):
            was_lost = row["person_id"] in restored.person_ids or row["camera"] in restored.cameras
            if was_lost and row not in listed:
                _add(target, allowed, [row])


def _copy_person(source: Connection, target: Connection, person: dict[str, Any]) -> None:
    _add(target, people, [person])
    _add(
        target,
        earlier_consents,
        _rows(source, earlier_consents, earlier_consents.c.person_id == person["id"]),
    )
    for look in _rows(source, looks, looks.c.person_id == person["id"]):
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
                row["person_id"] = row["person_id"] if row["person_id"] in enrolled else None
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
