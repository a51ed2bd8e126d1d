"""A door's settings, and which of them a restore may not undo."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote

from transom_protocol.door.policy import DoorMode, DoorSettings
from transom_server.operations.actor import Actor
from transom_server.operations.calendar import require_time_zone
from transom_server.storage.audit import Action
from transom_server.storage.doors import Door, plain_settings, settings_from
from transom_server.storage.restrictions import Restricted, Restriction
from transom_server.storage.schema import doors

MODES = {"mode", "timed_modes"}
"""Neither can be judged without the other."""


def change_settings(actor: Actor, door: Door, action: Action, changes: Mapping[str, object]) -> Door:
    """Part of the change that read the door. Each value is the setting's own, or as JSON has it."""
    settings = settings_from(vars(door.settings) | dict(changes))
    if settings.needs_calendar:
        require_time_zone(actor.gallery)
    old, new, narrowed = map(plain_settings, (door.settings, settings, _stricter(door.settings, settings)))
    if new != old:
        actor.update(doors, door.id, new)
        actor.note(action, door.id, old=old, new=new)
    if keys := {key for key in old if narrowed[key] != old[key]}:
        kept = {key: narrowed[key] for key in new if key in (keys | MODES if keys & MODES else keys)}
        actor.restrict(Restricted.SETTINGS, [door.id], value=quote(json.dumps(kept)))
    return replace(door, settings=settings)


def restricted_settings(one: Restriction) -> dict[str, Any]:
    return {"mode": one.value} if one.kind == Restricted.MODE else json.loads(unquote(one.value or "{}"))


def repeat_settings(actor: Actor, door: Door, missed: Restriction) -> bool:
    """Whether that narrowed anything."""
    settings = _stricter(door.settings, settings_from(vars(door.settings) | restricted_settings(missed)))
    actor.update(doors, door.id, plain_settings(settings))
    return settings != door.settings


def _stricter(one: DoorSettings, later: DoorSettings) -> DoorSettings:
    """`one`, less all that `later` would not allow."""
    keeps_mode = one.timed_modes == later.timed_modes and _asks_all_of(one.mode, later.mode)
    return replace(
        one,
        mode=one.mode if keeps_mode else later.mode,
        timed_modes=later.timed_modes,
        takes_passes=one.takes_passes and later.takes_passes,
        mqtt_commands=one.mqtt_commands and later.mqtt_commands,
        locked_down=one.locked_down or later.locked_down,
        first_person_in=one.first_person_in or later.first_person_in,
        unlock_hours=one.unlock_hours if one.unlock_hours == later.unlock_hours else None,
        hold_until=one.hold_until if one.hold_until == later.hold_until else None,
        offline_mode=one.offline_mode if one.offline_mode is later.offline_mode else None,
        offline_hours=min(one.offline_hours, later.offline_hours),
    )


def _asks_all_of(one: DoorMode, other: DoorMode) -> bool:
    return one is DoorMode.REPORT_ONLY or (other is not DoorMode.REPORT_ONLY and other.factors in one.factors)
