"""Whose face this is, by the gallery: what speaks against enrolling it, and how a door would judge it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import inf, log
from statistics import median

from transom_protocol.errors import InputError
from transom_protocol.names import quoted
from transom_server.enrolment.selection import same_person
from transom_server.recognition.evidence.decision import Decision
from transom_server.recognition.evidence.methods import SHAPE
from transom_server.recognition.evidence.naming import judge_stills
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit_evidence import Observation
from transom_server.recognition.gate.face import Face
from transom_server.storage.gallery import Gallery
from transom_server.storage.people import EnrolledPerson

NAMESAKE_ODDS = 100
"""Frames join a record only on this much evidence, or a namesake would inherit its doors."""
DOUBLE = log(100)
"""A face that matches a look by this much over the threshold is taken for the same face."""
FAR_MM = 1200
"""Beyond this, depth noise hides much of a face's shape."""


class Doubt(StrEnum):
    NOT_THEIR_FACE = "not_their_face"
    """It matches none of the person's looks. An admin may vouch for them."""
    SAME_FACE = "same_face"
    """It would be enrolled under two names, and neither named. An admin may confirm twins."""
    SOMEONE_ELSE = "someone_else"
    """It is another enrolled person's and not this one's. Nothing overrides that."""


class Objection(InputError):
    def __init__(self, doubt: Doubt, message: str, other_id: str | None = None, other: str | None = None):
        super().__init__(message)
        self.doubt, self.other_id, self.other = doubt, other_id, other


@dataclass(frozen=True)
class Match:
    evidence: float | None
    """That it is this person. None if they are not among the best few candidates."""
    threshold: float
    recognized: bool
    advice: str


@dataclass(frozen=True)
class Likeness:
    person: EnrolledPerson | None
    """Whom the face is said to belong to, unless they are new."""
    is_theirs: bool
    others: dict[str, str]
    """By id, the names of those others whom it matches well enough to be named, best first."""
    decision: Decision
    distance_mm: float
    lapsed: EnrolledPerson | None = None
    """Someone with this face whose consent has ended, and whom the doors therefore do not know."""

    @property
    def objection(self) -> Objection | None:
        other_id, other = next(iter(self.others.items()), (None, None))
        if self.lapsed and not self.is_double:
            other_id, other = self.lapsed.id, self.lapsed.name
        if self.person and not self.is_theirs:
            message = f"this is not the face enrolled as {quoted(self.person.name)}"
            if other:
                return Objection(
                    Doubt.SOMEONE_ELSE, f"{message}, but that of {quoted(other)}", other_id, other
                )
            return Objection(Doubt.NOT_THEIR_FACE, message)
        if other and self.is_double:
            message = f"{quoted(other)} has the same face, and a door names no one who matches two names"
            return Objection(Doubt.SAME_FACE, message, other_id, other)
        if other and self.lapsed:
            message = f"{quoted(other)} has the same face, and their consent has ended: renew or erase them"
            return Objection(Doubt.SAME_FACE, message, other_id, other)
        return None

    @property
    def is_double(self) -> bool:
        """Whether someone else matches so well that a look of their own would not clearly lead.

        Enrolling a site compares every pair of people, so a few who merely resemble each other will match.
        """
        scores = [one.score for one in self.decision.candidates if one.person in self.others]
        return max(scores, default=-inf) >= (self.decision.threshold or 0) + DOUBLE

    @property
    def match(self) -> Match | None:
        if not self.person or self.decision.threshold is None:
            return None
        scores = {candidate.person: candidate.score for candidate in self.decision.candidates}
        recognized = self.decision.person == self.person.id
        return Match(
            scores.get(self.person.id), self.decision.threshold, recognized, self._advice(recognized)
        )

    def _advice(self, recognized: bool) -> str:
        if recognized:
            return "they are recognised here; if they are missed on other days, check them as they look then"
        if self.others:
            return f"they are not named, since the face matches {quoted(next(iter(self.others.values())))}"
        if self.distance_mm > FAR_MM:
            return "they are not recognised from this far; ask them to step closer, or move the camera"
        if not self.is_theirs:
            return "this looks like someone else; make sure who is at the camera"
        return "they are not recognised here; follow the prompts, and add this as a look"


class FaceCheck:
    """Holds one person's enrolled faces, to compare new ones with."""

    def __init__(self, gallery: Gallery, person: EnrolledPerson | None) -> None:
        self._gallery, self._person = gallery, person
        looks = person.looks if person else ()
        self.enrolled = {look.name: gallery.looks.faces(look.id) for look in looks if not look.learned}

    def is_theirs(self, faces: Sequence[Face]) -> bool:
        """Also if none of their frames passes today's gate, since there is then nothing to compare with."""
        looks = [look for look in self.enrolled.values() if look]
        return not looks or any(same_person(look, faces, odds=NAMESAKE_ODDS) for look in looks)

    def likeness(self, seen: Sequence[Face | Observation], recogniser: Recogniser) -> Likeness:
        faces = [one if isinstance(one, Face) else one.face for one in seen]
        decision, own_id = judge_stills(seen, recogniser), self._person and self._person.id
        ids = [one.person for one in decision.candidates if one.score >= recogniser.threshold]
        ids = [one for one in ids if one != own_id]
        name_of = self._gallery.people.names(ids) if ids else {}
        others = {one: name_of[one] for one in ids if one in name_of}
        distance_mm = median(face.nose_mm[2] for face in faces)
        lapsed = self._lapsed_double(seen, recogniser.threshold + DOUBLE)
        return Likeness(self._person, self.is_theirs(faces), others, decision, distance_mm, lapsed)

    def _lapsed_double(self, seen: Sequence[Face | Observation], least: float) -> EnrolledPerson | None:
        if not (looks := self._gallery.looks.lapsed(SHAPE)):
            return None
        shape = SHAPE.pool([SHAPE.describe(one if isinstance(one, Face) else one.face) for one in seen])
        sameness, person_id = max((SHAPE.sameness(shape, look), owner) for owner, look in looks)
        return self._gallery.people.get(person_id) if sameness >= least else None
