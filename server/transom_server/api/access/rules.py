"""Each door's rules and settings, and what the rules say about one person."""

from typing import Annotated, Self

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from transom_server.access.reason import AccessReason
from transom_server.access.rules import permission
from transom_server.api.context import Context, Id, Strict, Timestamp
from transom_server.storage.doors import DoorMode, DoorSettings
from transom_server.storage.hours import EXAMPLE, Hours
from transom_server.storage.rules import Kind, Rule
from transom_server.storage.schema import now

router = APIRouter(tags=["access"])


class Terms(Strict):
    hours: str | None = Field(description=f"Such as `{EXAMPLE}`. Null for a rule that always holds.")
    on_closed_days: bool = Field(default=False, description="The hours hold on closed days as well.")


class RuleDetail(Terms):
    camera: str
    kind: Kind
    id: str = Field(description="The person's or the group's.")
    name: str

    @classmethod
    def of(cls, rule: Rule) -> Self:
        return cls(**rule.as_plain())


class AccessCheck(BaseModel):
    allowed: bool
    access: AccessReason
    group: str | None = Field(description="The group whose rule allows it.")


class SettingsChange(Strict):
    mode: DoorMode | None = None
    cooldown_s: float | None = None
    alert_picture: bool | None = None


@router.get("/cameras/{camera_id}/rules")
def list_rules(camera_id: Id, context: Context) -> list[RuleDetail]:
    gallery = context.gallery
    return [RuleDetail.of(rule) for rule in gallery.rules.at(gallery.cameras.get(camera_id).name)]


@router.put("/cameras/{camera_id}/rules/{kind}/{id}", status_code=204)
def set_rule(camera_id: Id, kind: Kind, id: Id, terms: Terms, context: Context) -> None:
    """Replaces any rule that this person or group has at the door."""
    gallery, hours = context.gallery, None if terms.hours is None else Hours.parse(terms.hours)
    door = gallery.cameras.get(camera_id).name
    gallery.rules.allow(door, kind, [id], hours, on_closed_days=terms.on_closed_days)


@router.delete("/cameras/{camera_id}/rules/{kind}/{id}", status_code=204)
def remove_rule(camera_id: Id, kind: Kind, id: Id, context: Context) -> None:
    context.gallery.rules.disallow(context.gallery.cameras.get(camera_id).name, kind, [id])


@router.get("/cameras/{camera_id}/access/{person_id}")
def check_access(camera_id: Id, person_id: Id, context: Context, at: Timestamp | None = None) -> AccessCheck:
    """What today's rules say, now or at another moment. It opens nothing."""
    gallery = context.gallery
    door, person = gallery.cameras.get(camera_id).name, gallery.people.get(person_id)
    with gallery.database.reading() as connection:
        found = permission(connection, door, person.id, at or now())
    return AccessCheck(allowed=found.allowed, access=found.reason, group=found.group)


@router.get("/people/{person_id}/rules")
def list_rules_of_person(person_id: Id, context: Context) -> list[RuleDetail]:
    """Their own and their groups'."""
    gallery = context.gallery
    return [RuleDetail.of(rule) for rule in gallery.rules.of_person(gallery.people.get(person_id).id)]


@router.get("/rules/doors")
def list_doors_of_people(
    person_id: Annotated[list[Id], Query(max_length=100)], context: Context
) -> dict[str, list[str]]:
    """By id, the names of the doors at which each of these people has any rule, their own or a group's."""
    return context.gallery.rules.doors_of(person_id)


@router.patch("/cameras/{camera_id}/settings")
def configure_door(camera_id: Id, change: SettingsChange, context: Context) -> DoorSettings:
    cameras = context.gallery.cameras
    return cameras.configure(cameras.get(camera_id).name, **dict(change)).settings
