"""People with no face yet whose consent is recorded, their invitations, and the visits kept under those."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, select, true

from transom_protocol import names
from transom_protocol.crop import Crop
from transom_server.recognition.experts.interface import Template
from transom_server.storage.consent import Consent
from transom_server.storage.database import Database
from transom_server.storage.errors import NotFound
from transom_server.storage.looks import template_from, unpacked
from transom_server.storage.schema import badges, invitations, invited_visits, now, people, stored_columns

LEAST_VISITS = 3


class InvitationState(StrEnum):
    CONSENT_EXPIRED = "consent_expired"
    NOT_INVITED = "not_invited"
    INVITED = "invited"
    AWAITS_APPROVAL = "awaits_approval"


class Setback(StrEnum):
    """Why a visit did not count."""

    NOT_ALONE = "not_alone"
    POOR_VIEW = "poor_view"
    ENROLLED_FACE = "enrolled_face"
    UNSURE = "unsure"
    DISAGREED = "disagreed"


EXPLANATIONS = {
    Setback.NOT_ALONE: "a second head was in view",
    Setback.POOR_VIEW: "no bare face was seen well enough",
    Setback.ENROLLED_FACE: "the face was that of someone enrolled",
    Setback.UNSURE: "the face was not clearly the one kept",
    Setback.DISAGREED: "faces disagreed, and were deleted",
}


@dataclass(frozen=True)
class KeptVisit:
    id: str
    seen_at: datetime
    day: date
    """At the site."""
    camera: str


@dataclass(frozen=True)
class Invitation:
    person_id: str
    name: str
    consent: Consent
    state: InvitationState
    ends_at: datetime | None
    """None unless they are invited."""
    needs_approval: bool
    has_badge: bool
    visits: tuple[KeptVisit, ...]
    """Oldest first. Their faces agree."""
    days_seen: int
    days_needed: int
    days_lost: int
    """Those of faces that disagreed and were deleted. They are among `days_needed`."""
    setback: Setback | None
    """Of the last visit."""
    explanation: str | None
    """The same, in words."""

    @property
    def has_enough(self) -> bool:
        return is_enough(len(self.visits), self.days_seen, self.days_needed)


def is_enough(visits: int, days_seen: int, days_needed: int) -> bool:
    return visits >= LEAST_VISITS and days_seen >= days_needed


@dataclass
class Invitations:
    _database: Database

    def all(self) -> list[Invitation]:
        """In order of name."""
        return sorted(self._where(true()), key=lambda one: names.folded(one.name))

    def find(self, person_id: str) -> Invitation | None:
        return next(iter(self._where(people.c.id == person_id)), None)

    def get(self, person_id: str) -> Invitation:
        if found := self.find(person_id):
            return found
        raise NotFound("no consent is recorded for them, or they have a face by now")

    def invited(self) -> list[str]:
        """Their ids."""
        return self._database.values(select(invitations.c.person_id).where(invitations.c.ends_at > now()))

    def crops(self, visit_id: str) -> list[Crop]:
        """Empty if the visit is gone."""
        return unpacked(self._database.value(select(invited_visits.c.crops).filter_by(id=visit_id)))

    def shapes(self) -> dict[str, list[Template]]:
        """By person, the shape template of each visit."""
        found = defaultdict(list)
        for row in self._database.rows(select(*invited_visits.c["person_id", "width", "floats"])):
            found[row.person_id].append(template_from(row.width, row.floats))
        return dict(found)

    def _where(self, whom: ColumnElement[bool]) -> list[Invitation]:
        held = select(badges.c.id).where(badges.c.person_id == people.c.id, badges.c.revoked_at.is_(None))
        kept = select(*invited_visits.c["person_id", "id", "seen_at", "day", "camera"])
        kept = kept.join(people, people.c.id == invited_visits.c.person_id).order_by(invited_visits.c.seen_at)
        query = select(*stored_columns(invitations), people.c.name, held.exists().label("has_badge"))
        visits = defaultdict(list)
        with self._database.reading():
            rows = self._database.rows(query.join_from(invitations, people).where(whom))
            for person_id, *visit in self._database.rows(kept.where(whom)):
                visits[person_id].append(KeptVisit(*visit))
        return [_invitation(row, visits[row.person_id]) for row in rows]


def _invitation(row: Any, kept: list[KeptVisit]) -> Invitation:
    ends_at = row.ends_at if row.ends_at and row.ends_at > now() else None
    visits = tuple(kept) if ends_at else ()
    seen, needed = len({visit.day for visit in visits}), row.days + row.days_lost
    if not ends_at:
        state = InvitationState.NOT_INVITED if row.expires_at > now() else InvitationState.CONSENT_EXPIRED
    elif row.needs_approval and is_enough(len(visits), seen, needed):
        state = InvitationState.AWAITS_APPROVAL
    else:
        state = InvitationState.INVITED
    return Invitation(
        row.person_id,
        row.name,
        Consent(row.consent, row.expires_at, row.consented_at),
        state,
        ends_at,
        row.needs_approval,
        row.has_badge,
        visits,
        days_seen=seen,
        days_needed=needed,
        days_lost=row.days_lost,
        setback=row.setback and Setback(row.setback),
        explanation=EXPLANATIONS.get(row.setback),
    )
