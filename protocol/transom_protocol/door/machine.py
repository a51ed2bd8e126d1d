"""The state machine of one lock and the camera beside it. Nothing else decides whether a door opens.

    Badge > Head > Verify > Compared > Claim > Ruling > Stored > Grant

A claim is ruled on by the policy of the transaction that stores its event, so whatever was revoked while the
badge waited is heeded. The answer comes out only once the event is stored.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from math import inf
from typing import assert_never
from weakref import WeakSet

from transom_protocol.cards import card_for_panel
from transom_protocol.door.policy import DoorMode, Permission, Person, Policy
from transom_protocol.door.reason import AccessReason
from transom_protocol.door.steps import (
    Action,
    Badge,
    Claim,
    Compared,
    Face,
    Finding,
    Head,
    Heartbeat,
    Input,
    Now,
    Ruling,
    Stored,
    Tick,
    Verify,
    Visitor,
)
from transom_protocol.door.view import View
from transom_protocol.limits import ATTEMPT_S, GRANT_S, HEARTBEAT_EVERY_S, QUIET_AFTER_S
from transom_protocol.messages import Denial, Grant

GRACE_S = 1.5
"""Before a badge is refused, so that whoever was in front can get out of the way."""
FACE_REFUSALS = {
    Finding.SPOOF: AccessReason.SPOOF,
    **dict.fromkeys((Finding.NOT_COMPARED, Finding.NOT_SEEN, Finding.UNUSABLE), AccessReason.NO_FACE),
}


@dataclass
class _Attempt:
    """A badge that waits for its holder's face."""

    badge: Badge
    holder_id: str
    best: Face


@dataclass
class _LastGrant:
    granted_s: float
    seen_s: float
    cooldown_s: float


class DoorMachine:
    def __init__(self) -> None:
        self._heard_s = self._resumed_s = -inf
        self._has_panel = self._has_stopped = False
        self._attempt: _Attempt | None = None
        self._view = View()
        self._grants: dict[str, _LastGrant] = {}
        self._unanswered = WeakSet[Claim]()
        self._ruling: Ruling | None = None

    @property
    def awaits_a_face(self) -> bool:
        return self._attempt is not None

    def is_connected(self, now_s: float) -> bool:
        return now_s - self._heard_s < QUIET_AFTER_S

    def step(self, given: Input, policy: Policy, now: Now) -> Sequence[Action]:
        """The actions that one input calls for, to be carried out in order."""
        actions = self._actions(given, policy.as_of(now.date), now)
        self._unanswered.update(action for action in actions if isinstance(action, Claim))
        return actions

    def _actions(self, given: Input, policy: Policy, now: Now) -> Sequence[Action]:
        match given:
            case Heartbeat():
                if now.steady_s - self._heard_s > QUIET_AFTER_S - HEARTBEAT_EVERY_S:
                    self._resumed_s = now.steady_s  # The agent may have given up on its badge.
                self._heard_s, self._has_panel = now.steady_s, given.has_panel
                return []
            case Badge():
                return [*self._end_attempt(now.steady_s), *self._begin_attempt(given, policy, now.steady_s)]
            case Head():
                return [*self._view.see(given, now.steady_s), *self._look_at(given, now.steady_s)]
            case Compared():
                return self._weigh(given.badge, given.face)
            case Visitor(face=face):
                may_hold_a_pass = policy.has_pass_holders and face.finding not in (
                    Finding.MATCH,
                    Finding.SPOOF,
                )
                if may_hold_a_pass and not self._has_stopped:
                    return self._view.hold(given, now.steady_s)
                return [Claim(None, face, face.captured_s)]
            case Tick():
                self._has_stopped |= given.is_last
                due_s = inf if self._has_stopped else now.steady_s
                ended = [] if self._is_waiting(due_s) else self._end_attempt(now.steady_s)
                return [*ended, *self._view.release_overdue(due_s)]
            case Claim():
                self._ruling = self._rule(given, policy, now)
                return [self._ruling]
            case Stored():
                return self._answer(given.ruling, policy, now.steady_s)
            case _:
                assert_never(given)

    def _begin_attempt(self, badge: Badge, policy: Policy, now_s: float) -> list[Claim]:
        holder = policy.holder_of(badge.number)
        if not (holder and holder.has_face) or holder.badge_only or holder.suspended or self._has_stopped:
            return [Claim(badge, Face(Finding.NOT_COMPARED), min(now_s, badge.read_s + ATTEMPT_S))]
        self._attempt = _Attempt(badge, holder.id, Face(Finding.NOT_SEEN))
        return []

    def _is_waiting(self, at_s: float) -> bool:
        read_s = self._attempt.badge.read_s if self._attempt else -inf
        return self._resumed_s <= read_s and at_s < read_s + ATTEMPT_S

    def _end_attempt(self, now_s: float) -> list[Claim]:
        """With no face that settled it."""
        ended, self._attempt = self._attempt, None
        if not ended:
            return []
        return [
            Claim(ended.badge, replace(ended.best, crop=None), min(now_s, ended.badge.read_s + ATTEMPT_S))
        ]

    def _look_at(self, head: Head, now_s: float) -> list[Verify]:
        """A crop has a say if it was captured since the badge, and no one is nearer."""
        if (last := self._grants.get(head.person_id or "")) and now_s - last.seen_s < last.cooldown_s:
            last.seen_s = now_s
        attempt = self._attempt
        is_timely = attempt and attempt.badge.read_s <= head.captured_s and self._is_waiting(head.captured_s)
        if attempt and is_timely and self._view.is_nearest(head):
            return [Verify(attempt.badge, attempt.holder_id)]
        return []

    def _weigh(self, badge: Badge, face: Face) -> list[Claim]:
        if not (attempt := self._attempt) or attempt.badge is not badge:
            return []
        if face.finding is not Finding.UNUSABLE or attempt.best.finding in (Finding.NOT_SEEN, face.finding):
            attempt.best = face
        is_refused = face.finding in (Finding.SPOOF, Finding.ANOTHER)
        if face.finding is not Finding.MATCH and not (
            is_refused and face.captured_s - badge.read_s > GRACE_S
        ):
            return []
        if face.person_id and face.crop:
            self._view.name(face.crop[0], face.person_id)
        self._attempt = None
        return [Claim(badge, face, face.captured_s)]

    def _rule(self, claim: Claim, policy: Policy, now: Now) -> Ruling:
        badge, face, mode = claim.badge, claim.face, policy.settings.mode
        person = policy.holder_of(badge.number) if badge else policy.people.get(face.person_id or "")
        person_id = person.id if person else None
        denial = Denial(badge.attempt if badge else None)
        is_answered = badge or (face.crop and mode is DoorMode.FACE_ALONE and not policy.is_revoked)

        def refused(reason: AccessReason, *, silently: bool = False) -> Ruling:
            return Ruling(
                claim, Permission(reason), person_id, denial if is_answered and not silently else None
            )

        if badge and (doubt := _doubt(person, badge, face)):
            return refused(doubt)
        permission = admission(policy, person_id, now.date, withholds_badge=not badge)
        if not (person and permission.allowed):
            return refused(permission.reason)
        cause_s = face.captured_s if face.crop else badge.read_s if badge else -inf
        if now.steady_s - cause_s >= GRANT_S or claim not in self._unanswered:
            return refused(AccessReason.LATE)
        # A badge is deliberate, so it counts from the grant. A face counts from when it was last seen.
        last = self._grants.get(person.id)
        if last and now.steady_s - (last.granted_s if badge else last.seen_s) < last.cooldown_s:
            return refused(AccessReason.COOLDOWN, silently=not badge)
        card = None
        if self._has_panel and not (badge and badge.source == "reader"):
            cards = map(card_for_panel, [badge.number] if badge else person.badges)
            if not (card := next(filter(None, cards), None)):
                return refused(AccessReason.NO_CARD)
        return Ruling(claim, permission, person_id, Grant(denial.attempt, face.crop, card))

    def _answer(self, ruling: Ruling, policy: Policy, now_s: float) -> list[Grant | Denial]:
        """Only the newest ruling holds, since it alone knew of every grant before it."""
        claim = ruling.claim
        if ruling is not self._ruling or claim not in self._unanswered:
            return []
        self._unanswered.remove(claim)
        if isinstance(ruling.answer, Grant) and ruling.person_id:
            self._grants = {
                who: last for who, last in self._grants.items() if now_s - last.seen_s < last.cooldown_s
            }
            self._grants[ruling.person_id] = _LastGrant(now_s, now_s, policy.settings.cooldown_s)
            if claim.badge and not claim.face.person_id:
                self._view.admit(ruling.person_id, claim.badge.read_s)
        return [ruling.answer] if ruling.answer else []


def admission(policy: Policy, person_id: str | None, at: datetime, *, withholds_badge: bool) -> Permission:
    """The rules, and then the door's mode. Where no lock takes a badge, no one withholds one."""
    permission, mode = policy.permission(person_id, at), policy.settings.mode
    if permission.allowed and policy.settings.locked_down:
        return Permission(AccessReason.LOCKDOWN)
    if permission.allowed and mode is DoorMode.REPORT_ONLY:
        return Permission(AccessReason.REPORT_ONLY)
    if permission.allowed and withholds_badge and policy.factors(at) != DoorMode.FACE_ALONE.factors:
        return Permission(AccessReason.BADGE_NEEDED)
    return permission


def _doubt(holder: Person | None, badge: Badge, face: Face) -> AccessReason | None:
    """Why whoever is at the door cannot be taken for the badge's holder."""
    if holder is None:
        return AccessReason.UNKNOWN_BADGE
    if holder.suspended:
        return AccessReason.SUSPENDED
    if badge.number not in holder.badges:
        return AccessReason.BADGE_OUTSIDE_DAYS
    if holder.badge_only or face.person_id == holder.id:
        return None
    if not holder.has_face:
        return AccessReason.NOT_ENROLLED
    return FACE_REFUSALS.get(face.finding, AccessReason.WRONG_FACE)
