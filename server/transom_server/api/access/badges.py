"""Issuing and revoking badges. A number is enough to copy most badges, so few roles may read them."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from transom_protocol.door.policy import Days
from transom_server.api.authentication import ENROLLERS
from transom_server.api.context import Acting, Context, Id, Strict
from transom_server.operations import badges
from transom_server.storage.badges import Badge

router = APIRouter(prefix="/badges", tags=["access"], dependencies=ENROLLERS)


class BadgeIssue(Strict):
    person_id: Id
    number: str = Field(description="Such as 12:34567 (facility and card), 8812345 or 04:A2:B3:C4.")
    days: Days | None = None
    api_only: bool = Field(default=False, description="It is never held to a reader, so any text will do.")


class BadgeChange(Strict):
    days: Days


class Reading(Strict):
    door_id: Id


class CardRead(BaseModel):
    number: str


@router.get("")
def list_badges(context: Context, person_id: Id | None = None, revoked: bool = False) -> list[Badge]:
    """Those that are held, or else those that were revoked."""
    return context.gallery.badges.all(person_id, revoked=revoked)


@router.post("", status_code=201)
def issue_badge(issue: BadgeIssue, actor: Acting) -> Badge:
    return badges.issue_badge(actor, **dict(issue))


@router.post("/readings")
def read_card(reading: Reading, context: Context) -> CardRead:
    """Waits up to 30 s for a card that no one holds at the door's reader. It issues nothing."""
    return CardRead(number=context.server.locked_doors.read_card(reading.door_id))


@router.patch("/{badge_id}")
def change_badge(badge_id: Id, change: BadgeChange, actor: Acting) -> Badge:
    return badges.set_badge_days(actor, badge_id, change.days)


@router.delete("/{badge_id}", status_code=204)
def revoke_badge(badge_id: Id, actor: Acting) -> None:
    badges.revoke_badges(actor, badge_id)
