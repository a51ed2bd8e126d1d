"""Enrolment crops, and the templates that are made from them again whenever an expert changes.

A stored look never changes: more frames make a new look with a new id. So a look once loaded stays right.
Each later version's id begins with the first's, so that deleting a look withdraws them all.
"""

import logging
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import Self, TypeAlias

import msgspec
import numpy as np
from sqlalchemy import Connection, delete, insert, select

from transom_protocol import names
from transom_protocol.codec import decode_crop, encode_crop
from transom_protocol.crop import Crop
from transom_protocol.progress import Progress, unreported
from transom_server.recognition.evidence.look import Look
from transom_server.recognition.experts.interface import Expert, Template, pooled
from transom_server.recognition.gate.face import GATE_VERSION, Face
from transom_server.storage.database import Database, batches
from transom_server.storage.revision import LooksRevision, looks_revision
from transom_server.storage.schema import looks, new_id, now, people, templates

log = logging.getLogger(__name__)

Edition: TypeAlias = tuple[str, str]
"""An expert's name, and its version with the gate's."""

Templates: TypeAlias = dict[Edition, Template | None]
"""None where the expert could use no frame, which is stored too, so that it is not tried at every start."""

DEFAULT_LOOK = "default"


@dataclass(frozen=True)
class LookSummary:
    id: str
    name: str
    frames: int
    missing_poses: tuple[str, ...]
    enrolled_at: datetime
    """Or last refreshed."""
    learned: bool = False
    """From visits, and not enrolled."""
    focal_px: float | None = None
    """Of the kind of camera that it is learned at."""


@dataclass(frozen=True, eq=False)
class NewLook:
    name: str
    crops: Sequence[Crop]
    templates: Templates
    missing_poses: tuple[str, ...] = ()
    replaces: str | None = None
    """The id of its version before."""
    focal_px: float | None = None
    """Makes it a learned look."""

    @classmethod
    def of(
        cls,
        faces: Sequence[Face],
        experts: Sequence[Expert],
        name: str = DEFAULT_LOOK,
        missing_poses: tuple[str, ...] = (),
    ) -> Self:
        return cls(name, [face.crop for face in faces], _describe(faces, experts), missing_poses)


def first_version(look_id: str) -> str:
    return look_id.partition("-")[0]


def next_version(look_id: str) -> str:
    return f"{first_version(look_id)}-{new_id()}"


def unused_look_name(name: str, taken: Iterable[str]) -> str:
    """With a number after it, if need be."""
    taken = set(map(names.folded, taken))
    numbered = (f"{name} {number}" if number > 1 else name for number in count(1))
    return next(one for one in numbered if names.folded(one) not in taken)


def template_columns(template: Template) -> dict[str, object]:
    return {"width": template.shape[1], "floats": template.astype("<f4").tobytes()}


def template_from(width: int, floats: bytes) -> Template:
    return np.frombuffer(floats, "<f4").reshape(-1, width)


def packed(crops: Sequence[Crop]) -> bytes:
    return msgspec.msgpack.encode([encode_crop(crop) for crop in crops])


def unpacked(stored: bytes | None) -> list[Crop]:
    return [decode_crop(crop) for crop in msgspec.msgpack.decode(stored)] if stored else []


def insert_look(connection: Connection, person_id: str, look: NewLook) -> None:
    row = {
        "id": (look_id := next_version(look.replaces) if look.replaces else new_id()),
        "person_id": person_id,
        "enrolled_at": now(),
        "frames": len(look.crops),
        "missing_poses": " ".join(look.missing_poses),
        "name": names.clean(look.name, "look's name"),
        "crops": packed(look.crops),
        "focal_px": look.focal_px,
    }
    connection.execute(insert(looks), row)
    _insert_templates(connection, look_id, look.templates)


class Looks:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._editions: list[Edition] = []
        self._loaded: dict[str, Look] = {}
        self._usable: list[Look] = []
        self._revision: LooksRevision | None = None

    def __call__(self, experts: Sequence[Expert], progress: Progress = unreported) -> list[Look]:
        """The looks of everyone whose consent holds, oldest first, building any template that is missing.

        Asked again for the same experts, it reads only what is new, and returns the same objects for the
        rest: two answers are equal exactly if nothing that recognition uses has changed.
        """
        with self._lock:
            editions, revision = [*map(edition_of, experts)], looks_revision(self._database)
            if editions != self._editions:
                self._editions, self._revision, self._loaded = editions, None, {}
            if revision != self._revision:
                self._load(experts, revision.only_change_since(self._revision), progress)
                self._revision = revision
                self._usable = [look for look in self._loaded.values() if look.templates]
            return self._usable.copy()

    def lapsed(self, expert: Expert) -> list[tuple[str, Template]]:
        """Those of people whose consent has ended, by person, so that no second record outlives it."""
        query = select(looks.c.id, looks.c.person_id).join(people).where(people.c.expires_at <= now())
        owners, edition = dict(self._database.rows(query)), edition_of(expert)
        found = {
            look_id: (stored or _describe(self.faces(look_id), [expert]))[edition]
            for look_id, stored in self._read([*owners], [edition]).items()
        }
        return [(owners[look_id], template) for look_id, template in found.items() if template is not None]

    def is_unusable(self, look_id: str) -> bool:
        """Whether no expert could use any of its frames, when the looks were last asked for."""
        look = self._loaded.get(look_id)
        return look is not None and not look.templates

    def crops(self, look_id: str) -> list[Crop]:
        """Empty if the look is gone."""
        return unpacked(self._database.value(select(looks.c.crops).where(looks.c.id == look_id)))

    def faces(self, look_id: str) -> list[Face]:
        """The look's crops that pass today's gate."""
        from transom_server.recognition.gate.admission import (
            admit,  # Loads the compiler, which few callers need.
        )

        return [face for face in map(admit, self.crops(look_id)) if isinstance(face, Face)]

    def _load(self, experts: Sequence[Expert], only_person_id: str | None, progress: Progress) -> None:
        loaded, owners = self._loaded, self._owners(only_person_id)
        new = self._read([look_id for look_id in owners if look_id not in loaded], self._editions)
        outdated = [look_id for look_id, found in new.items() if len(found) < len(experts)]
        for look_id in progress(outdated, "Building templates") if outdated else ():
            lacking = [each for each in experts if edition_of(each) not in new[look_id]]
            new[look_id] |= self._rebuild(look_id, lacking)
        if outdated:  # That took a while, and someone may have been erased.
            owners = {key: owner for key, owner in self._owners(only_person_id).items() if key in owners}
        current = {key: loaded.get(key) or look_of(owner, new[key]) for key, owner in owners.items()}
        if only_person_id is None:
            self._loaded = current
            return
        for key in {key for key, look in loaded.items() if look.person == only_person_id} - current.keys():
            del loaded[key]
        loaded |= current

    def _owners(self, only_person_id: str | None) -> dict[str, str]:
        query = select(looks.c.id, looks.c.person_id).join(people).where(people.c.expires_at > now())
        if only_person_id is not None:
            query = query.where(people.c.id == only_person_id)
        return dict(self._database.rows(query.order_by(*looks.c["enrolled_at", "id"])))

    def _read(self, look_ids: Sequence[str], editions: Sequence[Edition]) -> dict[str, Templates]:
        found: dict[str, Templates] = {look_id: {} for look_id in look_ids}
        query = select(*templates.c["look_id", "expert", "version", "width", "floats"])
        query = query.where(templates.c.expert.in_([name for name, _ in editions]))
        for some in batches(look_ids):
            for look_id, name, version, *stored in self._database.rows(
                query.where(templates.c.look_id.in_(some))
            ):
                if (name, version) in editions:
                    found[look_id][name, version] = None if None in stored else template_from(*stored)
        return found

    def _rebuild(self, look_id: str, experts: Sequence[Expert]) -> Templates:
        faces = self.faces(look_id)
        built = _describe(faces, experts)
        with self._database.writing() as connection:
            owner = connection.scalar(
                select(looks.c.person_id).where(looks.c.id == look_id).with_for_update()
            )
            if owner and not faces:
                log.warning("person %s has a look with no usable frame left: enrol them again", owner)
            elif owner:
                outdated = templates.c.expert.in_([expert.name for expert in experts])
                connection.execute(delete(templates).where(templates.c.look_id == look_id, outdated))
                _insert_templates(connection, look_id, built)
        return built


def edition_of(expert: Expert) -> Edition:
    return expert.name, f"{expert.version}/{GATE_VERSION}"


def _describe(faces: Sequence[Face], experts: Sequence[Expert]) -> Templates:
    return {edition_of(expert): pooled(expert, map(expert.describe, faces)) for expert in experts}


def look_of(person_id: str, built: Templates) -> Look:
    return Look.of_templates(person_id, ((name, template) for (name, _), template in built.items()))


def _insert_templates(connection: Connection, look_id: str, built: Templates) -> None:
    for (name, version), template in built.items():
        row: dict[str, object] = {"look_id": look_id, "expert": name, "version": version}
        if template is not None:
            if not np.isfinite(template).all():
                raise ValueError(f"the {name} expert made a template that is not finite")
            row |= template_columns(template)
        connection.execute(insert(templates), row)
