"""Enrols an invited person from the faces that come with their badge.

Of two faces with one badge, nothing says which is its holder's. So both are deleted, and their days are added
to those needed: a face is enrolled only once it leads all others together by the invitation's number of days.
"""

from math import log

from sqlalchemy import Update, delete, select, update

from transom_protocol.errors import InputError
from transom_protocol.names import quoted
from transom_server.enrolment.badge_visit import BadgeVisit
from transom_server.enrolment.likeness import DOUBLE, FaceCheck, Likeness
from transom_server.operations.actor import Actor
from transom_server.operations.enrolment import PreparedLook
from transom_server.operations.invitations import delete_kept_faces, invitation_of
from transom_server.operations.looks import add_first_look
from transom_server.recognition.evidence.methods import SHAPE
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.experts.interface import Template
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Face
from transom_server.storage.audit import Action
from transom_server.storage.errors import Conflict
from transom_server.storage.gallery import Gallery
from transom_server.storage.invitations import LEAST_VISITS, Invitation, InvitationState, Setback
from transom_server.storage.looks import edition_of, packed, template_columns
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.schema import invitations, invited_visits, new_id
from transom_server.storage.tokens import Role


def add_visit(actor: Actor, visit: BadgeVisit, recogniser: Recogniser) -> None:
    """One with an invited person's badge. It may be the one that enrols them."""
    setback = _weigh(actor, invitation_of(actor, visit.holder_id), visit, recogniser)
    if (invitation := invitation_of(actor, visit.holder_id)).setback != setback:
        actor.gallery.database.write(_amend(visit.holder_id).values(setback=setback))
    if not setback and invitation.has_enough and not invitation.needs_approval:
        _enrol(actor, invitation_of(actor, visit.holder_id), recogniser, Action.ENROLLED_AT_DOOR)


def approve(
    actor: Actor, person_id: str, recogniser: Recogniser, visit_id: str | None = None
) -> EnrolledPerson:
    """With the `visit_id` of one that they were shown, an admin cannot approve faces that came since."""
    actor = actor.cleared_as(Role.ENROLLER)
    invitation = invitation_of(actor, person_id)
    if invitation.state is not InvitationState.AWAITS_APPROVAL:
        raise Conflict(f"{quoted(invitation.name)} does not await approval")
    if visit_id and visit_id not in (visit.id for visit in invitation.visits):
        raise Conflict(f"other faces are kept for {quoted(invitation.name)} by now: look at them first")
    return _enrol(actor, invitation, recogniser, Action.ENROLMENT_APPROVED)


def kept_faces(gallery: Gallery, visit_id: str) -> list[Face]:
    return [face for face in map(admit, gallery.invitations.crops(visit_id)) if isinstance(face, Face)]


def _weigh(actor: Actor, invitation: Invitation, visit: BadgeVisit, recogniser: Recogniser) -> Setback | None:
    gallery, needed = actor.gallery, recogniser.narrowed_to(visit.holder_id).threshold
    try:
        prepared = PreparedLook.of(visit.faces())
    except InputError:
        return Setback.NOT_ALONE if visit.heads > 1 else Setback.POOR_VIEW
    shape = SHAPE.pool([one.shape for one in prepared.selection.kept])
    if SHAPE.sameness(shape, shape) < needed + DOUBLE:  # It could not tell this face from any other.
        return Setback.POOR_VIEW
    if _other_in(FaceCheck(gallery, None).likeness(prepared.selection.kept, recogniser)):
        return Setback.ENROLLED_FACE
    shapes = _kept_shapes(gallery)
    own = shapes.pop(visit.holder_id, [])
    agreement = SHAPE.sameness(SHAPE.pool(own), shape) if own else needed
    rivals = _matching(shapes, SHAPE.pool([shape, *own]) if agreement >= needed else shape, needed)
    with gallery.database.writing():
        _hold(gallery, invitation)
        if rivals or agreement < 0:
            _discard(actor, invitation, more_days=1)
            for rival in filter(None, map(gallery.invitations.find, rivals)):
                _discard(actor, rival)
            return Setback.DISAGREED
        if agreement < needed:
            return Setback.UNSURE
        _keep(gallery, invitation, visit, prepared, shape)
    return None


def _enrol(actor: Actor, invitation: Invitation, recogniser: Recogniser, how: Action) -> EnrolledPerson:
    """All visits together may show what none did alone: a second person, or someone who is enrolled."""
    gallery = actor.gallery
    try:
        prepared = PreparedLook.of(
            [face for one in invitation.visits for face in kept_faces(gallery, one.id)]
        )
        if other := _other_in(FaceCheck(gallery, None).likeness(prepared.selection.kept, recogniser)):
            raise InputError(f"they match {quoted(other)}")
    except InputError as doubt:
        with gallery.database.writing():
            _hold(gallery, invitation)
            _discard(actor, invitation)
        raise Conflict(f"the faces kept for {quoted(invitation.name)} are deleted: {doubt}") from doubt
    with actor.changing(looks=True):
        _hold(gallery, invitation)
        return add_first_look(actor, invitation.name, invitation.consent, prepared.look, [how])


def _other_in(likeness: Likeness) -> str | None:
    """Their name. A likeness that an admin could overrule is enough here, where no one is watching."""
    return next(iter(likeness.others.values()), likeness.lapsed.name if likeness.lapsed else None)


def _matching(shapes: dict[str, list[Template]], shape: Template, needed: float) -> list[str]:
    """Those others under whose badge this face was kept."""
    if not shapes:
        return []
    scores = SHAPE.fit([*map(SHAPE.pool, shapes.values())]).scores(shape)
    return [one for one, score in zip(shapes, scores, strict=True) if score >= needed + log(len(shapes))]


def _hold(gallery: Gallery, invitation: Invitation) -> None:
    """Until the transaction ends, it stays as it was when the faces were weighed."""
    row = select(invitations.c.person_id).where(invitations.c.person_id == invitation.person_id)
    gallery.database.rows(row.with_for_update())
    if gallery.invitations.find(invitation.person_id) != invitation:
        raise Conflict(f"the invitation of {quoted(invitation.name)} has just changed: try again")


def _keep(
    gallery: Gallery, invitation: Invitation, visit: BadgeVisit, prepared: PreparedLook, shape: Template
) -> None:
    """Unless it adds nothing. A day's further visits count only where the days alone give too few."""
    day = visit.at.astimezone(gallery.calendar.time_zone()).date()
    is_new_day = all(one.day != day for one in invitation.visits)
    to_come = max(invitation.days_needed - invitation.days_seen, 0)
    if (is_new_day and to_come) or len(invitation.visits) + to_come < LEAST_VISITS:
        row = {"id": new_id(), "person_id": visit.holder_id, "seen_at": visit.at, "day": day}
        row |= {"camera": visit.camera, "crops": packed(prepared.look.crops)}
        gallery.database.insert(invited_visits, row | _shape_columns(shape))


def _discard(actor: Actor, invitation: Invitation, more_days: int = 0) -> None:
    with actor.gallery.database.writing():
        delete_kept_faces(actor, invitation.person_id)
        lost = invitations.c.days_lost + invitation.days_seen + more_days
        actor.gallery.database.write(
            _amend(invitation.person_id).values(days_lost=lost, setback=Setback.DISAGREED)
        )
        actor.note(Action.FACES_DISAGREED, invitation.person_id)


def _amend(person_id: str) -> Update:
    return update(invitations).where(invitations.c.person_id == person_id)


def _kept_shapes(gallery: Gallery) -> dict[str, list[Template]]:
    """Those that another release described are described again."""
    outdated = select(invited_visits.c.id).where(invited_visits.c.version != edition_of(SHAPE)[1])
    for visit_id in gallery.database.values(outdated):
        shapes, which = [*map(SHAPE.describe, kept_faces(gallery, visit_id))], invited_visits.c.id == visit_id
        change = (
            update(invited_visits).values(_shape_columns(SHAPE.pool(shapes)))
            if shapes
            else delete(invited_visits)
        )
        gallery.database.write(change.where(which))
    return gallery.invitations.shapes()


def _shape_columns(shape: Template) -> dict[str, object]:
    return {"version": edition_of(SHAPE)[1], **template_columns(shape)}
