"""May this person pass this door at this moment, and why? Asked in the transaction that records the visit."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from transom_server.access.reason import AccessReason
from transom_server.storage.calendar import is_closed, time_zone
from transom_server.storage.doors import is_paired
from transom_server.storage.people import consenting_name
from transom_server.storage.rules import Rule, rules_of


@dataclass(frozen=True)
class Permission:
    reason: AccessReason
    group: str | None = None
    """The name of the group whose rule allows it. None for a person's own rule, and for a refusal."""

    @property
    def allowed(self) -> bool:
        return self.reason.allows


def permission(connection: Connection, camera: str, person_id: str | None, at: datetime) -> Permission:
    """Any one rule is enough. How it is known that this is the person is the caller's concern."""
    if not person_id:
        return Permission(AccessReason.NOT_RECOGNIZED)
    if not is_paired(connection, camera):
        return Permission(AccessReason.CAMERA_REVOKED)
    if not consenting_name(connection, person_id):
        return Permission(AccessReason.SUSPENDED)
    if not (rules := rules_of(connection, person_id, camera)):
        return Permission(AccessReason.NO_RULE)
    if always := [rule for rule in rules if not rule.hours]:
        return _by(always[0], AccessReason.ALWAYS)
    if not (zone := time_zone(connection)):
        return Permission(AccessReason.OUTSIDE_HOURS)
    local = at.astimezone(zone)
    if not (rules := [rule for rule in rules if rule.hours and rule.hours.cover(local)]):
        return Permission(AccessReason.OUTSIDE_HOURS)
    if is_closed(connection, camera, local.date()):
        rules = [rule for rule in rules if rule.on_closed_days]
    return _by(rules[0], AccessReason.IN_HOURS) if rules else Permission(AccessReason.CLOSED_DAY)


def _by(rule: Rule, reason: AccessReason) -> Permission:
    return Permission(reason, rule.name if rule.kind == "group" else None)
