"""Refreshes a person's learned look from a visit that their badge and their face both confirm.

The wide margin may come from a learned look, which is how that follows a face. But the visit must also be one
that an enrolled look alone would admit. So no chain of small steps leads to someone else.
"""

from dataclasses import replace
from datetime import timedelta
from math import exp, isclose, log

from sqlalchemy import delete, select

from transom_server.enrolment.badge_visit import BadgeVisit
from transom_server.enrolment.likeness import FaceCheck
from transom_server.enrolment.selection import KEPT_FACES, same_person
from transom_server.operations.actor import Actor
from transom_server.operations.enrolment import PreparedLook
from transom_server.recognition.evidence.methods import DEFAULT_METHOD, method_named
from transom_server.recognition.evidence.naming import judge_stills
from transom_server.recognition.evidence.recogniser import LEAST_LEAD, Recogniser
from transom_server.storage.audit import Action
from transom_server.storage.gallery import Gallery
from transom_server.storage.looks import LookSummary, NewLook, insert_look, unused_look_name
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.schema import looks, people

WIDE_MARGIN = log(10_000)
"""Over the door's threshold. In simulation, 100 learns near twins often, and a million few children."""
REFRESH_EVERY = timedelta(days=7)
FACES_A_VISIT = KEPT_FACES // 3
MOST_LEARNED = 3
DISUSED = timedelta(days=90)
"""After this long without a refresh, a look makes room for another kind of camera."""
SAME_KIND = 0.04
"""Cameras are of one kind if their focal lengths, in pixels, differ by no more than this share."""


def learn_from(actor: Actor, visit: BadgeVisit, recogniser: Recogniser) -> bool:
    """Whether a look was stored. Recognisers take it in at `announce_learned`, or at any change of a look."""
    if not visit.crops:
        return False
    gallery, focal_px = actor.gallery, visit.crops[0].intrinsics.fx
    person = gallery.people.get(visit.holder_id)
    if not person.learning or not person.consent or person.suspended:
        return False
    learned = {look: look.focal_px for look in person.looks if look.focal_px}
    like = next((look for look, its in learned.items() if isclose(its, focal_px, rel_tol=SAME_KIND)), None)
    replaced = like or (next(iter(learned)) if len(learned) >= MOST_LEARNED else None)
    if replaced and abs(visit.at - replaced.enrolled_at) < (REFRESH_EVERY if like else DISUSED):
        return False
    prepared = PreparedLook.of(visit.faces())
    if not _is_beyond_doubt(gallery, person, prepared, recogniser):
        return False
    faces = [*prepared.selection.faces[:FACES_A_VISIT], *(gallery.looks.faces(like.id) if like else ())]
    taken = [look.name for look in person.looks]
    name = like.name if like else unused_look_name(f"learned at {visit.camera[:100]}", taken)
    look = NewLook.of(faces[:KEPT_FACES], method_named(DEFAULT_METHOD).experts, name)
    return _store(actor, person, replace(look, focal_px=focal_px), replaced)


def announce_learned(actor: Actor) -> None:
    """Every server builds its recogniser again."""
    with actor.changing(looks=True):
        pass


def _is_beyond_doubt(
    gallery: Gallery, person: EnrolledPerson, seen: PreparedLook, recogniser: Recogniser
) -> bool:
    theirs = recogniser.narrowed_to(person.id)
    verified = judge_stills(seen.selection.kept, theirs)
    if not verified.person or (score := verified.candidates[0].score) < theirs.threshold + WIDE_MARGIN:
        return False
    anyone = judge_stills(seen.selection.kept, recogniser).candidates
    if any(
        one.person != person.id and one.score >= min(recogniser.threshold, score - LEAST_LEAD)
        for one in anyone
    ):
        return False
    enrolled = filter(None, FaceCheck(gallery, person).enrolled.values())
    return any(same_person(look, seen.selection.faces, odds=exp(theirs.threshold)) for look in enrolled)


def _store(actor: Actor, person: EnrolledPerson, look: NewLook, replaced: LookSummary | None) -> bool:
    """Only if nothing about them has changed meanwhile. It is no `changing`, so no server has work to do."""
    with actor.gallery.database.writing() as connection:
        connection.execute(select(people.c.id).where(people.c.id == person.id).with_for_update())
        if actor.gallery.people.get(person.id) != person:
            return False
        if replaced and not connection.execute(delete(looks).where(looks.c.id == replaced.id)).rowcount:
            return False
        insert_look(connection, person.id, replace(look, replaces=replaced.id if replaced else None))
        actor.note(Action.LOOK_LEARNED, person.id)
    return True
