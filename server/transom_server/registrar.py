"""From someone's faces to a stored look, for the command line and the API alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from transom_protocol.codec import encode_crop
from transom_protocol.errors import InputError
from transom_server.enrolment import same_person, select_faces
from transom_server.evidence.methods import DEFAULT_METHOD, method_named
from transom_server.evidence.recogniser import Recogniser
from transom_server.evidence.visit import judge_stills
from transom_server.gate.face import Face
from transom_server.storage import names
from transom_server.storage.consent import Consent
from transom_server.storage.gallery import Gallery
from transom_server.storage.looks import DEFAULT_LOOK, LookSummary, NewLook
from transom_server.storage.people import Person
from transom_server.storage.progress import Progress, unreported

NAMESAKE_ODDS = 100
"""Frames join a record only on this much evidence, or a namesake would inherit its doors."""


@dataclass(frozen=True)
class Enrolment:
    person: Person
    look: LookSummary


def enrol(
    gallery: Gallery, name: str, consent: Consent, faces: Sequence[Face], look: str = DEFAULT_LOOK
) -> Enrolment:
    """Enrol someone, give them another look, or add frames to a look that they have. All or nothing."""
    look = names.clean(look, "look's name")
    selection = select_faces(faces)
    person = gallery.people.find(name)
    if person:
        stored = {names.folded(each.name): gallery.looks.faces(each.id) for each in person.looks}
        # If none of their frames passes today's gate, there is nothing to compare with.
        if any(stored.values()) and not any(
            same_person(old, selection.faces, odds=NAMESAKE_ODDS) for old in stored.values() if old
        ):
            raise InputError(
                f"not the face enrolled as {person.name!r}; choose another name, or forget that one first"
            )
        if earlier := stored.get(names.folded(look)):
            distinct = {encode_crop(face.crop): face for face in (*earlier, *selection.faces)}
            selection = select_faces(list(distinct.values()))
    new = NewLook.of(selection.faces, method_named(DEFAULT_METHOD).experts, look, selection.missing_poses)
    person = (
        gallery.people.add_look(person, consent, new) if person else gallery.people.add(name, consent, new)
    )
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
