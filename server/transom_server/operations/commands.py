"""Commands to a door: unlock once, hold open, lock down.

One that may open a door takes the time at which it was sent. It is then refused if it is late or a repeat.
"""

import time
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from transom_protocol.door.policy import DoorMode
from transom_protocol.errors import InputError
from transom_protocol.names import quoted
from transom_server.operations.actor import Actor
from transom_server.operations.calendar import require_time_zone
from transom_server.operations.door_settings import change_settings
from transom_server.storage.audit import Action
from transom_server.storage.commands import TAKEN_WITHIN, Stage
from transom_server.storage.doors import Door
from transom_server.storage.errors import Conflict, StorageError
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import new_id, now
from transom_server.storage.tokens import Role

LATE_AFTER = timedelta(seconds=10)
LONGEST_HOLD = timedelta(hours=24)
ANSWERED_WITHIN = timedelta(seconds=10)
POLL_S = 0.02


def unlock(actor: Actor, door_id: str, sent_at: datetime | None = None) -> None:
    """Through whichever server has the door's agent. Returns when the agent has been told."""
    gallery = actor.gallery
    actor.require(Role.OPERATOR, door_id)
    with gallery.database.writing():  # No policy changes, so no door needs a new copy of it.
        door = _openable(gallery.doors.get(door_id))
        (command_id,) = _accept(gallery, [door], sent_at, Stage.WAITING)
        actor.note(Action.UNLOCK_SENT, door_id)
    try:
        _wait_while(gallery, command_id, Stage.WAITING, TAKEN_WITHIN)
    finally:
        missed = f"no server is connected to a lock at {quoted(door.name)}, so it stays shut"
        with suppress(StorageError):
            gallery.commands.advance(command_id, Stage.WAITING, Stage.ENDED, missed)
    stage, refusal = _wait_while(gallery, command_id, Stage.TAKEN, ANSWERED_WITHIN)
    if refusal or stage is not Stage.ENDED:
        raise Conflict(refusal or f"the server of {quoted(door.name)} has not said whether it unlocked")


def hold_open(actor: Actor, door_id: str, until: datetime, sent_at: datetime | None = None) -> Door:
    """In place of any earlier hold. A time with no zone is in the site's."""
    actor, gallery = actor.cleared_as(Role.OPERATOR, door_id), actor.gallery
    if not until.tzinfo:
        require_time_zone(gallery)
        until = until.replace(tzinfo=gallery.calendar.time_zone())
    if not now() < until <= now() + LONGEST_HOLD:
        raise InputError("a hold must end within the next 24 hours; for longer, give the door unlock hours")
    with actor.changing():
        _accept(gallery, [door := _openable(gallery.doors.get(door_id))], sent_at)
        return change_settings(actor, door, Action.HOLD_BEGUN, {"hold_until": until.astimezone(UTC)})


def end_hold(actor: Actor, door_id: str, sent_at: datetime | None = None) -> Door:
    """Its unlock hours go on."""
    actor = actor.cleared_as(Role.OPERATOR, door_id)
    with actor.changing():
        _accept(actor.gallery, [door := actor.gallery.doors.get(door_id)], sent_at)
        return change_settings(actor, door, Action.HOLD_ENDED, {"hold_until": None})


def lock_down(actor: Actor, door_ids: Collection[str] | None, sent_at: datetime | None = None) -> list[Door]:
    """Those doors, or every one that the actor operates. It ends their holds. The way out stays free."""
    return _at_each(actor, door_ids, sent_at, Action.LOCKED_DOWN, {"locked_down": True, "hold_until": None})


def lift_lockdown(
    actor: Actor, door_ids: Collection[str] | None, sent_at: datetime | None = None
) -> list[Door]:
    return _at_each(actor, door_ids, sent_at, Action.LOCKDOWN_LIFTED, {"locked_down": False})


def _at_each(
    actor: Actor,
    door_ids: Collection[str] | None,
    sent_at: datetime | None,
    action: Action,
    changes: dict[str, object],
) -> list[Door]:
    actor, gallery = actor.cleared_as(Role.OPERATOR), actor.gallery
    for door_id in door_ids or ():
        actor.require(Role.OPERATOR, door_id)
    with actor.changing():
        if door_ids is None:
            doors = [door for door in gallery.doors.all() if actor.acts_as(Role.OPERATOR, door.id)]
        else:
            doors = [*map(gallery.doors.get, dict.fromkeys(door_ids))]
        _accept(gallery, doors, sent_at)
        return [change_settings(actor, door, action, changes) for door in doors]


def _openable(door: Door) -> Door:
    if door.settings.locked_down:
        raise Conflict(f"{quoted(door.name)} is locked down: lift that first")
    if door.settings.mode is DoorMode.REPORT_ONLY:
        raise Conflict(f"{quoted(door.name)} is set to report only, so nothing opens it")
    return door


def _accept(
    gallery: Gallery, doors: Collection[Door], sent_at: datetime | None, stage: Stage = Stage.ENDED
) -> list[str]:
    """Returns the command's id at each."""
    if sent_at and abs(off := now() - sent_at) > LATE_AFTER:
        raise Conflict(
            f"the command's time is {abs(off).total_seconds():.0f} s from the server's: "
            "it is late, or a clock is wrong"
        )
    stamp = sent_at.timestamp() if sent_at else new_id()
    given = {sha256(f"{door.id} {stamp}".encode()).hexdigest()[:24]: door for door in doors}
    for repeat in gallery.commands.known(list(given)):
        raise Conflict(f"{quoted(given[repeat].name)} has had that command already")
    gallery.commands.add({key: door.id for key, door in given.items()}, stage)
    return list(given)


def _wait_while(
    gallery: Gallery, command_id: str, stage: Stage, limit: timedelta
) -> tuple[Stage, str | None]:
    deadline_s = time.monotonic() + limit.total_seconds()
    while (progress := gallery.commands.progress(command_id))[0] is stage and time.monotonic() < deadline_s:
        time.sleep(POLL_S)
    return progress
