"""All that is stored about one person, as a ZIP file in formats that they can open."""

import io
import zipfile
from dataclasses import asdict
from typing import Any

import msgspec
import numpy as np
from PIL import Image
from sqlalchemy import select

from transom_protocol.crop import Crop
from transom_server.events.event import VisitEvent
from transom_server.storage.gallery import Gallery
from transom_server.storage.looks import template_from
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.schema import templates
from transom_server.storage.visits import VisitFilter

VERSION = 1


def person_as_zip(gallery: Gallery, person_id: str) -> bytes:
    person = gallery.people.get(person_id)
    files = {"person.json": _json(_record(gallery, person))}
    for look in person.looks:
        for number, crop in enumerate(gallery.looks.crops(look.id), 1):
            files |= {f"looks/{look.id}/{number}/{name}": data for name, data in _frame(crop).items()}
        files |= {f"looks/{look.id}/{name}": data for name, data in _templates(gallery, look.id).items()}
    invitation = gallery.invitations.find(person.id)
    for visit in invitation.visits if invitation else ():
        for number, crop in enumerate(gallery.invitations.crops(visit.id), 1):
            files |= {f"invitation/{visit.id}/{number}/{name}": data for name, data in _frame(crop).items()}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def _record(gallery: Gallery, person: EnrolledPerson) -> dict[str, Any]:
    found = gallery.visits.page(VisitFilter(person_id=person.id), limit=None)
    visits = [visit for visit in found if visit.event.person_id == person.id]
    attempts = [visit for visit in found if visit.event.badge_holder_id == person.id]
    rules = gallery.rules.of_person(person.id)
    return {
        "version": VERSION,
        **asdict(person),
        "invitation": gallery.invitations.find(person.id),
        "allowed_at": list(dict.fromkeys(rule.door for rule in rules)),
        "rules": [rule.as_plain() for rule in rules],
        "badges": gallery.badges.all(person.id) + gallery.badges.all(person.id, revoked=True),
        "badge_attempts": [_own_part(visit.event, person.id) for visit in attempts],
        "visits": [
            {**_own_part(visit.event, person.id), "threshold": visit.threshold, "trail": visit.trail}
            for visit in visits
        ],
        "audit": gallery.audit.entries(person.id),
    }


def _own_part(event: VisitEvent, person_id: str) -> dict[str, Any]:
    """Without the other person, where a badge was borrowed."""
    fields = event.model_dump()
    for role in ("person", "badge_holder"):
        if fields[f"{role}_id"] != person_id:
            fields |= {role: None, f"{role}_id": None}
    return fields


def _frame(crop: Crop) -> dict[str, bytes]:
    """A folder that Transom can read as a frame."""
    depth = io.BytesIO()
    Image.fromarray(crop.depth_mm).save(depth, "PNG")
    files = {"face_depth.png": depth.getvalue(), "camera.json": _json(crop.intrinsics)}
    pictures = {"picture.jpg": crop.colour, "infrared.jpg": crop.infrared}
    return files | {name: window.jpeg for name, window in pictures.items() if window}


def _templates(gallery: Gallery, look_id: str) -> dict[str, bytes]:
    query = select(*templates.c["expert", "width", "floats"]).where(templates.c.look_id == look_id)
    files = {}
    for expert, *stored in gallery.database.rows(query.where(templates.c.floats.is_not(None))):
        np.save(array := io.BytesIO(), template_from(*stored))
        files[f"{expert}.npy"] = array.getvalue()
    return files


def _json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value))
