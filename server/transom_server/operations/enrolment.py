"""From someone's faces to a stored look, for the command line and the API alike."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Self

import msgspec

from transom_protocol import names
from transom_protocol.crop import Channel
from transom_protocol.errors import InputError
from transom_protocol.head_picture import encode_window
from transom_protocol.names import quoted
from transom_server.enrolment.likeness import Doubt, FaceCheck, Objection
from transom_server.enrolment.selection import Selection, select_faces
from transom_server.operations.actor import Actor
from transom_server.operations.looks import add_first_look, add_look
from transom_server.operations.merging import add_consent, merge_records
from transom_server.recognition.evidence.methods import DEFAULT_METHOD, method_named
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit_evidence import Observation
from transom_server.recognition.experts.interface import pooled
from transom_server.recognition.gate.face import Face
from transom_server.recognition.pictures.registration import registered_picture
from transom_server.storage.audit import Action
from transom_server.storage.consent import Consent
from transom_server.storage.errors import Conflict
from transom_server.storage.gallery import Gallery
from transom_server.storage.looks import DEFAULT_LOOK, LookSummary, NewLook, edition_of
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.tokens import Role

OVERRIDES = {Doubt.NOT_THEIR_FACE: Action.VOUCHED_FOR, Doubt.SAME_FACE: Action.TWIN_CONFIRMED}


@dataclass(frozen=True)
class Enrolment:
    person: EnrolledPerson
    look: LookSummary
    same_face_as: tuple[str, ...]
    """The names of their confirmed twins. A visit that matches two names gets neither."""


@dataclass(frozen=True)
class PreparedLook:
    """The slow part of enrolling, which needs no gallery: frames chosen, and described by every expert."""

    selection: Selection
    look: NewLook

    @classmethod
    def of(cls, faces: Sequence[Face]) -> Self:
        selection = select_faces(faces)
        kept = [Observation(_head_only(one.face), one.shape) for one in selection.kept]
        templates = {
            edition_of(expert): pooled(expert, (one.template(expert) for one in kept))
            for expert in method_named(DEFAULT_METHOD).experts
        }
        look = NewLook(DEFAULT_LOOK, [one.face.crop for one in kept], templates, selection.missing_poses)
        return cls(replace(selection, kept=tuple(kept)), look)


@dataclass(frozen=True)
class EnrolmentRequest:
    """Someone new, with a `name` and a `consent`; or someone with a `person_id` who wants another look.

    Which of the two is settled before their frames are gathered, so that an erasure meanwhile stands.
    Someone on the roster with no face yet counts as new.
    """

    look: str
    name: str = ""
    consent: Consent | None = None
    person_id: str | None = None
    vouch: bool = False
    """Take the look though it matches none of theirs."""
    twin: bool = False
    """Take it though it matches someone else."""
    merges: bool = False
    """They came as someone new and turned out to be `person_id`, who gains their `consent` too."""

    def check(self, gallery: Gallery) -> EnrolledPerson | None:
        """Refuse now what would be refused once the frames are in. Returns whose look it is to be."""
        names.clean(self.look, "look's name")
        if self.person_id:
            return _consenting(gallery, self.person_id)
        if (namesake := gallery.people.find(self.name)) and namesake.consent:
            raise Conflict(f"someone called {quoted(namesake.name)} is enrolled already: add a look to them")
        if not self.consent:
            raise InputError("no one is enrolled without consent")
        return None

    def overrides(self, objection: Objection) -> bool:
        return {Doubt.NOT_THEIR_FACE: self.vouch, Doubt.SAME_FACE: self.twin}.get(objection.doubt, False)


def enrol(
    actor: Actor,
    request: EnrolmentRequest,
    faces: Sequence[Face] | PreparedLook,
    recogniser: Callable[[], Recogniser],
    storing: AbstractContextManager[None] | None = None,
) -> Enrolment:
    """All or nothing. `recogniser` gives the doors', up to date. `storing` is entered around the write alone.

    Frames for a look that exists are added to it. A further look leaves the consent as it is.
    """
    # Either override can put one face behind another person's doors.
    actor = actor.cleared_as(Role.ADMIN if request.vouch or request.twin else Role.ENROLLER)
    person = request.check(actor.gallery)
    prepared = faces if isinstance(faces, PreparedLook) else PreparedLook.of(faces)
    check = FaceCheck(actor.gallery, person)
    likeness = check.likeness(prepared.selection.kept, recogniser())
    if (objection := likeness.objection) and not request.overrides(objection):
        raise objection
    noting = [OVERRIDES[objection.doubt]] if objection else []
    name = names.clean(request.look, "look's name")
    for earlier_name, earlier in check.enrolled.items():
        if earlier and names.folded(earlier_name) == names.folded(name):
            if not likeness.is_theirs:
                raise Conflict(f"a look that is vouched for needs a name of its own, not {quoted(name)}")
            both = (*earlier, *prepared.selection.faces)
            prepared = PreparedLook.of(list({face.crop.depth_mm.tobytes(): face for face in both}.values()))
    look = replace(prepared.look, name=name)
    with storing or nullcontext(), actor.changing(looks=True):
        if person:
            if request.merges and request.consent:
                add_consent(actor, actor.gallery.people.get(person.id), request.consent)
            person = add_look(actor, person, look, noting)
        else:
            assert request.consent
            person = add_first_look(actor, request.name, request.consent, look, noting)
    stored = next(each for each in person.looks if each.name == name)
    return Enrolment(person, stored, tuple(likeness.others.values()))


def merge_people(actor: Actor, kept_id: str, other_id: str) -> EnrolledPerson:
    """Make one record of two. Their faces must match, or one person would get the other's doors."""
    actor.require(Role.ADMIN)  # Or the refusal would say whether they do.
    gallery = actor.gallery
    kept, other = gallery.people.get(kept_id), gallery.people.get(other_id)
    if kept.id == other.id:
        raise InputError("a record cannot be merged into itself")
    looks = [look for look in FaceCheck(gallery, other).enrolled.values() if look]
    if looks and not any(map(FaceCheck(gallery, kept).is_theirs, looks)):
        raise InputError(f"{quoted(other.name)} and {quoted(kept.name)} do not have the same face")
    return merge_records(actor, kept, other)


def _consenting(gallery: Gallery, person_id: str) -> EnrolledPerson:
    person = gallery.people.get(person_id)
    if not person.consent:
        raise Conflict(f"{quoted(person.name)} has no face yet: enrol them by name, with their consent")
    if person.has_expired:
        raise Conflict(f"the consent of {quoted(person.name)} has expired: renew it first, or erase them")
    return person


def _head_only(face: Face) -> Face:
    """Files and older agents give unregistered colour whole. Where no face is found in it, none is kept."""
    window = None
    if picture := registered_picture(face):
        window = encode_window(
            picture.pixels, tuple(picture.scale.tolist()), tuple(picture.offset.tolist()), face.crop.depth_mm
        )
    infrared = face.crop.infrared if registered_picture(face, Channel.INFRARED) else None
    return replace(face, crop=msgspec.structs.replace(face.crop, colour=window, infrared=infrared))
