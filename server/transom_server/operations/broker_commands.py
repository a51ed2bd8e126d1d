"""Commands that come over MQTT. The broker acts as the operator of those doors that have opted in."""

import logging
from datetime import datetime
from typing import Annotated, Literal

import msgspec

from transom_protocol.errors import InputError, TransomError
from transom_server.operations import commands
from transom_server.operations.actor import Actor
from transom_server.storage.audit import MQTT
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import now
from transom_server.storage.tokens import Role, Token

log = logging.getLogger(__name__)

Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class BrokerCommand(msgspec.Struct, forbid_unknown_fields=True):
    command: Literal["unlock", "hold", "lock", "lock_down", "lift_lockdown"]
    sent_at: Moment
    until: Moment | None = None


def obey_broker(gallery: Gallery, door_id: str, payload: bytes) -> None:
    """MQTT has no one to answer to, so a refusal goes to the log."""
    try:
        door = gallery.doors.get(door_id)
        if not door.settings.mqtt_commands:
            raise InputError(f"{door.name!r} takes none: see `transom doors set --mqtt-commands`")
        actor = Actor(gallery, Token(MQTT, MQTT, Role.OPERATOR, now(), door_ids=(door_id,)))
        _carry_out(actor, door_id, msgspec.json.decode(payload, type=BrokerCommand))
    except (TransomError, msgspec.MsgspecError, UnicodeError) as refusal:
        log.warning("refused a command over MQTT: %.200r", str(refusal))


def _carry_out(actor: Actor, door_id: str, given: BrokerCommand) -> None:
    match given.command:
        case "unlock":
            commands.unlock(actor, door_id, given.sent_at)
        case "hold" if given.until:
            commands.hold_open(actor, door_id, given.until, given.sent_at)
        case "hold":
            raise InputError("a hold needs `until`")
        case "lock":
            commands.end_hold(actor, door_id, given.sent_at)
        case "lock_down":
            commands.lock_down(actor, [door_id], given.sent_at)
        case "lift_lockdown":
            commands.lift_lockdown(actor, [door_id], given.sent_at)
