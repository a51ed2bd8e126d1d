"""Doors, their rules and settings, and what the rules say about one person."""

from typing import Annotated, Self

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from transom_protocol.door.hours import EXAMPLE, Hours
from transom_protocol.door.policy import EVERY_DAY, Days, DoorMode, DoorSettings, TimedMode
from transom_protocol.door.reason import AccessReason
from transom_server.api.context import Acting, ApiContext, Context, Id, Renaming, Strict, Timestamp
from transom_server.events.door_event import LiveState
from transom_server.operations import doors, standing
from transom_server.outputs.topics import visit_topic
from transom_server.storage.doors import Door
from transom_server.storage.rules import Kind, Rule

router = APIRouter(tags=["access"])


class DoorDetail(BaseModel):
    id: str
    name: str
    settings: DoorSettings
    topic: str = Field(description="Where MQTT carries its visits.")
    state: LiveState | None = Field(description="While an agent with a lock reports to any server.")

    @classmethod
    def of(cls, door: Door, context: ApiContext, states: dict[str, LiveState] | None = None) -> Self:
        state = (context.gallery.cameras.door_states() if states is None else states).get(door.id)
        return cls(**vars(door), topic=visit_topic(context.server.settings.integrations, door), state=state)


class Terms(Strict):
    hours: str | None = Field(description=f"Such as `{EXAMPLE}`. Null for a rule that always holds.")
    on_closed_days: bool = Field(default=False, description="The hours hold on closed days as well.")
    days: Days = EVERY_DAY


class AccessCheck(BaseModel):
    allowed: bool
    access: AccessReason
    group: str | None = Field(description="The group whose rule allows it.")


class SettingsChange(Strict):
    mode: DoorMode | None = None
    cooldown_s: float | None = None
    alert_picture: bool | None = None
    takes_passes: bool | None = None
    timed_modes: list[TimedMode] | None = Field(default=None, description="Replaces them all.")
    unlock_hours: Hours | None = Field(default=None, description="Null removes them.")
    first_person_in: bool | None = None
    held_open_s: float | None = None
    offline_mode: DoorMode | None = Field(default=None, description="Null removes it.")
    offline_hours: float | None = None
    mqtt_commands: bool | None = None

    def given(self) -> dict[str, object]:
        removed = self.model_fields_set & {"unlock_hours", "offline_mode"}
        return {key: value for key, value in self if value is not None or key in removed}


@router.get("/doors")
def list_doors(context: Context) -> list[DoorDetail]:
    """Those with no camera among them."""
    states = context.gallery.cameras.door_states()
    return [DoorDetail.of(door, context, states) for door in context.gallery.doors.all()]


@router.post("/doors", status_code=201)
def add_door(door: Renaming, context: Context, actor: Acting) -> DoorDetail:
    return DoorDetail.of(doors.add_door(actor, door.name), context)


@router.get("/doors/{door_id}")
def get_door(door_id: Id, context: Context) -> DoorDetail:
    return DoorDetail.of(context.gallery.doors.get(door_id), context)


@router.put("/doors/{door_id}/name")
def rename_door(door_id: Id, renaming: Renaming, context: Context, actor: Acting) -> DoorDetail:
    """Its rules, visits, audit, MQTT topics and Home Assistant entities stay with it."""
    return DoorDetail.of(doors.rename_door(actor, door_id, renaming.name), context)


@router.delete("/doors/{door_id}", status_code=204)
def delete_door(door_id: Id, actor: Acting) -> None:
    """With its rules, once no camera is paired at it. Its visits stay."""
    doors.delete_door(actor, door_id)


@router.patch("/doors/{door_id}/settings")
def configure_door(door_id: Id, change: SettingsChange, actor: Acting) -> DoorSettings:
    return doors.configure_door(actor, door_id, **change.given()).settings


@router.get("/doors/{door_id}/rules")
def list_rules(door_id: Id, context: Context) -> list[Rule]:
    return context.gallery.rules.at(context.gallery.doors.get(door_id).id)


@router.put("/doors/{door_id}/rules/{kind}/{id}", status_code=204)
def set_rule(door_id: Id, kind: Kind, id: Id, terms: Terms, actor: Acting) -> None:
    """Replaces any rule that this person or group has at the door."""
    hours = None if terms.hours is None else Hours.parse(terms.hours)
    doors.allow(actor, door_id, kind, [id], hours, on_closed_days=terms.on_closed_days, days=terms.days)


@router.delete("/doors/{door_id}/rules/{kind}/{id}", status_code=204)
def remove_rule(door_id: Id, kind: Kind, id: Id, actor: Acting) -> None:
    doors.disallow(actor, door_id, kind, [id])


@router.get("/doors/{door_id}/access/{person_id}")
def check_access(door_id: Id, person_id: Id, context: Context, at: Timestamp | None = None) -> AccessCheck:
    """What today's rules say, now or at another moment. It opens nothing."""
    found = standing.check_access(context.gallery, door_id, person_id, at)
    return AccessCheck(allowed=found.allowed, access=found.reason, group=found.group)


@router.get("/doors/{door_id}/access")
def list_access_at_door(
    door_id: Id, context: Context, at: Timestamp | None = None
) -> list[standing.Standing]:
    """Who may open this door: everyone with a rule there, and whether it lets them in at that moment."""
    return standing.access_at_door(context.gallery, door_id, at)


@router.get("/doors/{door_id}/left-to-enrol")
def list_left_to_enrol(
    door_id: Id, context: Context, mode: DoorMode = DoorMode.BADGE_AND_FACE
) -> list[standing.Unready]:
    """Who has a rule there, and lacks a badge, a face or a PIN that this mode would ask for."""
    return standing.left_to_enrol(context.gallery, door_id, mode)


@router.get("/people/{person_id}/access")
def list_access_of_person(
    person_id: Id, context: Context, at: Timestamp | None = None
) -> list[standing.Standing]:
    """Which doors they may open: each where they have a rule, and whether it lets them in at that moment."""
    return standing.access_of_person(context.gallery, person_id, at)


@router.get("/people/{person_id}/rules")
def list_rules_of_person(person_id: Id, context: Context) -> list[Rule]:
    """Their own and their groups'."""
    return context.gallery.rules.of_person(context.gallery.people.get(person_id).id)


@router.get("/rules/doors")
def list_doors_of_people(
    person_id: Annotated[list[Id], Query(max_length=100)], context: Context
) -> dict[str, list[str]]:
    """By id, the names of the doors at which each of these people has any rule, their own or a group's."""
    return context.gallery.rules.doors_of(person_id)
