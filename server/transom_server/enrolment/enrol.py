"""From someone's faces to a stored look, for the command line and the API alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from transom_protocol.crop import Channel
from transom_protocol.errors import InputError
from transom_protocol.head_picture import encode_window
from transom_protocol.progress import Progress, unreported
from transom_server.enrolment.selection import Selection, same_person, select_faces
from transom_server.evidence.methods import DEFAULT_METHOD, method_named
from transom_server.evidence.recogniser import Recogniser
from transom_server.evidence.visit import judge_stills
from transom_server.gate.face import Face
from transom_server.pictures.registration import registered_picture
from transom_server.storage import names
from transom_server.storage.consent import Consent
from transom_server.storage.errors import Conflict
from transom_server.storage.gallery import Gallery
from transom_server.storage.looks import DEFAULT_LOOK, LookSummary, NewLook
from transom_server.storage.people import EnrolledPerson

NAMESAKE_ODDS = 100
"""Frames join a record only on this much evidence, or a namesake would inherit its doors."""


@dataclass(frozen=True)
class Enrolment:
    person: EnrolledPerson
    look: LookSummary


@dataclass(frozen=True)
class EnrolmentRequest:
    """Someone new, with a `name` and a `consent`; or someone with a `person_id` who wants another look.

    Which of the two is settled before their frames are gathered, so that an erasure meanwhile stands.
    """

    look: str
    name: str = ""
    consent: Consent | None = None
    person_id: str | None = None

    def check(self, gallery: Gallery) -> None:
        """Refuse now what would be refused once the frames are in."""
        names.clean(self.look, "look's name")
        if self.person_id:
            _consenting(gallery, self.person_id)
        elif (namesake := gallery.people.find(self.name)) and namesake.consent:
            raise Conflict(f"someone called {namesake.name!r} is enrolled already: add a look to them")

    def enrol(self, gallery: Gallery, faces: Sequence[Face]) -> Enrolment:
        if self.person_id:
            return add_look(gallery, self.person_id, faces, self.look)
        if not self.consent:
            raise InputError("no one is enrolled without consent")
        return enrol(gallery, self.name, self.consent, faces, self.look)


def enrol(
    gallery: Gallery, name: str, consent: Consent, faces: Sequence[Face], look: str = DEFAULT_LOOK
) -> Enrolment:
    """Enrol someone new, or someone on the roster with no face yet. All or nothing."""
    person = gallery.people.add(name, consent, _new_look(select_faces(faces), look))
    return Enrolment(person, person.looks[0])


def add_look(gallery: Gallery, person_id: str, faces: Sequence[Face], look: str = DEFAULT_LOOK) -> Enrolment:
    """Give someone another look, or add frames to one that they have. Their consent stays as it is."""
    look, person = names.clean(look, "look's name"), _consenting(gallery, person_id)
    selection = select_faces(faces)
    stored = {names.folded(each.name): gallery.looks.faces(each.id) for each in person.looks}
    # If none of their frames passes today's gate, there is nothing to compare with.
    if any(stored.values()) and not any(
        same_person(old, selection.faces, odds=NAMESAKE_ODDS) for old in stored.values() if old
    ):
        raise InputError(
            f"not the face enrolled as {person.name!r}; choose another name, or forget that one first"
        )
    if earlier := stored.get(names.folded(look)):
        distinct = {face.crop.depth_mm.tobytes(): face for face in (*earlier, *selection.faces)}
        selection = select_faces(list(distinct.values()))
    person = gallery.people.add_look(person, _new_look(selection, look))
    return Enrolment(person, next(each for each in person.looks if each.name == look))


def doubles(
    gallery: Gallery, enrolments: Sequence[Enrolment], progress: Progress = unreported
) -> list[tuple[str, str]]:
    """Pairs of names that seem to have one face: the first just enrolled, the second anyone.

    One recogniser serves them all, so that a large import costs one more visit for each person.
    """
    name_of = gallery.people.names()
    if not enrolments or len(name_of) < 2:
        return []
    method = method_named(DEFAULT_METHOD)
    recogniser = Recogniser(method, gallery.looks(method.experts, progress))
    pairs: dict[frozenset[str], tuple[str, str]] = {}
    for enrolment in progress(enrolments, "Looking for faces enrolled twice"):
        person = enrolment.person
        decision = judge_stills(gallery.looks.faces(enrolment.look.id), recogniser)
        for other in decision.candidates:
            convincing = decision.threshold is not None and other.score >= decision.threshold
            if convincing and other.person != person.id and other.person in name_of:
                pairs[frozenset((person.id, other.person))] = (person.name, name_of[other.person])
    return list(pairs.values())


def _consenting(gallery: Gallery, person_id: str) -> EnrolledPerson:
    person = gallery.people.get(person_id)
    if not person.consent:
        raise Conflict(f"{person.name!r} has no face yet: enrol them by name, with their consent")
    if person.suspended:
        raise Conflict(f"the consent of {person.name!r} has expired: renew it first, or forget them")
    return person


def _new_look(selection: Selection, name: str) -> NewLook:
    faces = [_head_only(face) for face in selection.faces]
    return NewLook.of(faces, method_named(DEFAULT_METHOD).experts, name, selection.missing_poses)


def _head_only(face: Face) -> Face:
    """Only a server can find the head in unregistered colour. Where it cannot, no colour is kept."""
    window = None
    if picture := registered_picture(face):
        window = encode_window(
            picture.pixels, tuple(picture.scale.tolist()), tuple(picture.offset.tolist()), face.crop.depth_mm
        )
    infrared = face.crop.infrared if registered_picture(face, Channel.INFRARED) else None
    return replace(face, crop=msgspec.structs.replace(face.crop, colour=window, infrared=infrared))
