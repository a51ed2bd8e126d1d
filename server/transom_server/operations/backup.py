"""Copies of personal data that leave the data folder."""

from pathlib import Path

from transom_protocol.errors import UsageError
from transom_protocol.progress import Progress, unreported
from transom_server.operations.actor import Actor
from transom_server.storage.audit import Action
from transom_server.storage.backup import write_backup
from transom_server.storage.export import person_as_zip
from transom_server.storage.gallery import Gallery
from transom_server.storage.tokens import Role


def back_up(actor: Actor, file: Path, progress: Progress = unreported) -> None:
    actor.require(Role.ADMIN)
    if file.exists():
        raise UsageError(f"{file}: exists already; name a new file")
    refuse_inside(actor.gallery, file)
    if not (folder := actor.gallery.folder).is_dir():
        raise UsageError(f"{folder}: no such data folder, so a backup would lack the keys; check --data")
    write_backup(actor.gallery, file, progress)
    actor.note(Action.BACKED_UP)


def export_person(actor: Actor, person_id: str) -> bytes:
    actor.require(Role.ADMIN)
    packed = person_as_zip(actor.gallery, person_id)
    actor.note(Action.EXPORTED, person_id)
    return packed


def refuse_inside(gallery: Gallery, file: Path) -> None:
    if file.resolve().is_relative_to(gallery.folder.resolve()):
        raise UsageError(f"{file}: is inside the data folder, which must keep no copy of an erased person")
