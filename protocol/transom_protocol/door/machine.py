"""The state machine of one lock and the camera beside it. Nothing else decides whether a door opens.

    Badge > Head > Verify > Compared > Claim > Ruling > Stored > Grant > Admitted

A claim is ruled on by the policy of the transaction that stores its event, so whatever was revoked while the
badge waited is heeded. The answer comes out only once the event is stored.

The server runs it as far as the grant. The agent runs it from there, with the door's inputs, and from the
badge while the server is away.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from math import inf
from typing import assert_never
from weakref import WeakSet

from transom_protocol.cards import card_for_panel
from transom_protocol.door.doorway import Doorway, may_unlock
from transom_protocol.door.pin import WrongPins
from transom_protocol.door.policy import DoorMode, Factor, Permission, Person, Policy
from transom_protocol.door.reason import AccessReason
from transom_protocol.door.steps import (
    Action,
    Admitted,
    Answer,
    Badge,
    Claim,
    Command,
    Compared,
    Face,
    Finding,
    Head,
    Heartbeat,
    Input,
    Now,
    Ruling,
    Sensed,
    Stored,
    Tick,
    Verify,
    Visitor,
)
from transom_protocol.door.view import View
from transom_protocol.limits import ATTEMPT_S, GRANT_S, HEARTBEAT_EVERY_S, QUIET_AFTER_S
from transom_protocol.messages import Denial, Grant, PinRequest

GRACE_S = 1.5
"""Before a badge is refused, so that whoever was in front can get out of the way."""
FACE_REFUSALS = {
    Finding.SPOOF: AccessReason.SPOOF,
    **dict.fromkeys((Finding.NOT_COMPARED, Finding.NOT_SEEN, Finding.UNUSABLE), AccessReason.NO_FACE),
}


@dataclass
class _Attempt:
    """A badge that waits for its holder's PIN or face."""

    badge: Badge
    holder_id: str | None
    """None for a PIN with no badge, which is taken for that of whoever is named."""
    best: Face
    awaits_a_pin: bool = False


@dataclass
class _LastGrant:
    granted_s: float
    seen_s: float
    cooldown_s: float


class DoorMachine:
    def __init__(self, unlock_s: float | None = None) -> None:
        """`unlock_s` is how long a grant releases the lock, for the caller that drives one."""
        self.doorway = Doorway(unlock_s)
        self._heard_s = self._resumed_s = -inf
        self._has_panel = self._has_stopped = False
        self._attempt: _Attempt | None = None
        self._view = View()
        self._grants: dict[str, _LastGrant] = {}
        self._unanswered = WeakSet[Claim]()
        self._ruling: Ruling | None = None
        self._commands = WeakSet[Command]()

    @property
    def awaits_a_face(self) -> bool:
        return self._attempt is not None and not self._attempt.awaits_a_pin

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
                return [*self._end_attempt(now.steady_s, given), *self._begin_attempt(given, policy, now)]
            case Command():
                return [*self._end_attempt(now.steady_s), self._obey(given, policy, now.steady_s)]
            case Head():
                return [*self._view.see(given, now.steady_s), *self._look_at(given, now.steady_s)]
            case Compared():
                return self._weigh(given.badge, given.face) if given.badge else self._view.step_up(given.face)
            case Visitor():
                return self._receive(given, policy, now.steady_s)
            case Sensed() | Admitted():
                return self.doorway.step(given, policy, now)
            case Tick():
                self._has_stopped |= given.is_last
                due_s = inf if self._has_stopped else now.steady_s
                ended = [] if self._is_waiting(due_s) else self._end_attempt(now.steady_s)
                return [*ended, *self._view.release_overdue(due_s), *self.doorway.step(given, policy, now)]
            case Claim():
                self._ruling = self._rule(given, policy, now)
                return [self._ruling]
            case Stored():
                return self._answer(given.ruling, policy, now.steady_s)
            case _:
                assert_never(given)

    def _begin_attempt(self, badge: Badge, policy: Policy, now: Now) -> list[Claim | PinRequest]:
        holder, factors = policy.holder_of(badge.number), policy.factors(now.date)
        may_wait = not (self._has_stopped or policy.settings.locked_down or (holder and holder.suspended))
        if may_wait and holder and Factor.PIN in factors and badge.pin is None and badge.source == "reader":
            self._attempt = _Attempt(badge, holder.id, Face(Finding.NOT_COMPARED), awaits_a_pin=True)
            return [PinRequest(badge.attempt)]
        owes_a_face = holder and Factor.FACE in factors and holder.has_face and not holder.badge_only
        if may_wait and (owes_a_face or (not badge.number and factors == DoorMode.FACE_AND_PIN.factors)):
            self._attempt = _Attempt(badge, holder.id if holder else None, Face(Finding.NOT_SEEN))
            return []
        return [Claim(badge, Face(Finding.NOT_COMPARED), min(now.steady_s, badge.read_s + ATTEMPT_S))]

    def _obey(self, command: Command, policy: Policy, now_s: float) -> Grant | Denial:
        is_fresh = now_s - command.given_s < GRANT_S and command not in self._commands
        self._commands.add(command)
        if is_fresh and may_unlock(policy) and not self._has_panel:
            return Grant(command.attempt, None)
        return Denial(command.attempt)

    def _receive(self, visitor: Visitor, policy: Policy, now_s: float) -> list[Claim]:
        face = visitor.face
        if face.person_id and face.crop and self._view.is_behind(visitor.track):
            face = replace(face, is_behind=True)
            if DoorMode.FACE_ALONE in policy.settings.modes and not self._has_stopped:
                return self._view.queue(replace(visitor, face=face))
        takes_passes = policy.has_pass_holders and policy.settings.takes_passes
        may_show_no_face = takes_passes or any(mode.needs_no_face for mode in policy.settings.modes)
        if may_show_no_face and face.finding not in (Finding.MATCH, Finding.SPOOF) and not self._has_stopped:
            return self._view.hold(visitor, now_s)
        return [Claim(None, face, face.captured_s)]

    def _is_waiting(self, at_s: float) -> bool:
        read_s = self._attempt.badge.read_s if self._attempt else -inf
        return self._resumed_s <= read_s and at_s < read_s + ATTEMPT_S

    def _end_attempt(self, now_s: float, successor: Badge | None = None) -> list[Claim]:
        """With no face that settled it. One that goes on with its PIN has no event of its own."""
        ended, self._attempt = self._attempt, None
        with_pin = successor.number if successor and successor.pin is not None else None
        if not ended or (ended.awaits_a_pin and ended.badge.number == with_pin):
            return []
        return [
            Claim(ended.badge, replace(ended.best, crop=None), min(now_s, ended.badge.read_s + ATTEMPT_S))
        ]

    def _look_at(self, head: Head, now_s: float) -> list[Verify]:
        """A crop has a say if it was captured since the badge, and no one is nearer."""
        if (last := self._grants.get(head.person_id or "")) and now_s - last.seen_s < last.cooldown_s:
            last.seen_s = now_s
        if not (attempt := self._attempt):
            return [Verify(None, queued)] if (queued := self._view.next_in_queue(head)) else []
        is_timely = attempt.badge.read_s <= head.captured_s and self._is_waiting(head.captured_s)
        person_id = attempt.holder_id or head.person_id
        if person_id and is_timely and self.awaits_a_face and self._view.is_nearest(head):
            return [Verify(attempt.badge, person_id)]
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
        badge, face, factors = claim.badge, claim.face, policy.factors(now.date)
        number = badge.number if badge else ""
        person = policy.holder_of(number) if number else policy.people.get(face.person_id or "")
        person_id = person.id if person else None
        denial = Denial(badge.attempt if badge else None)
        is_answered = badge or (face.crop and factors == Factor.FACE and not policy.is_revoked)
        wrong_pins = None

        def ruled(permission: Permission, answer: Answer | None) -> Ruling:
            return Ruling(claim, permission, person_id, answer, wrong_pins)

        def refused(reason: AccessReason, *, silently: bool = False) -> Ruling:
            return ruled(Permission(reason), denial if is_answered and not silently else None)

        if badge and (doubt := _doubt(person, badge, face, policy, factors)):
            return refused(doubt)
        if badge and person and Factor.PIN in factors:
            if person.wrong_pins.block(now.date):
                return refused(AccessReason.PIN_BLOCKED)
            if not badge.has_pin(person.pin_hash):
                wrong_pins = WrongPins(person.wrong_pins.count + 1, now.date) if person.pin_hash else None
                return refused(AccessReason.WRONG_PIN)
            wrong_pins = WrongPins(0, now.date) if person.wrong_pins.count else None
        # Only after the PIN, since this refusal lets an invited badge collect a face.
        if badge and person and _owes_a_face(person, face, factors):
            return refused(AccessReason.NOT_ENROLLED)
        permission = admission(policy, person_id, now.date, withholds_badge=not badge)
        if permission.reason is AccessReason.PIN_NEEDED and face.crop:
            return ruled(permission, PinRequest(None))
        if not (person and permission.allowed):
            return refused(permission.reason)
        if face.is_behind:
            return refused(AccessReason.SOMEONE_NEARER)
        cause_s = claim.seen_s if face.crop else badge.read_s if badge else -inf
        if now.steady_s - cause_s >= GRANT_S or claim not in self._unanswered:
            return refused(AccessReason.LATE)
        # A badge is deliberate, so it counts from the grant. A face counts from when it was last seen.
        last = self._grants.get(person.id)
        if last and now.steady_s - (last.granted_s if badge else last.seen_s) < last.cooldown_s:
            return refused(AccessReason.COOLDOWN, silently=not badge)
        card = None
        if self._has_panel and not (number and badge and badge.source == "reader"):
            cards = map(card_for_panel, [number] if number else person.badges)
            if not (card := next(filter(None, cards), None)):
                return refused(AccessReason.NO_CARD)
        return ruled(permission, Grant(denial.attempt, face.crop, card))

    def _answer(self, ruling: Ruling, policy: Policy, now_s: float) -> list[Answer]:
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
    if permission.allowed and withholds_badge and (factors := policy.factors(at)) != Factor.FACE:
        return Permission(AccessReason.BADGE_NEEDED if Factor.BADGE in factors else AccessReason.PIN_NEEDED)
    return permission


def _doubt(
    holder: Person | None, badge: Badge, face: Face, policy: Policy, factors: Factor
) -> AccessReason | None:
    """Why whoever is at the door cannot be taken for the holder, before their PIN is tried."""
    if policy.settings.locked_down:
        return AccessReason.LOCKDOWN
    if not badge.number and (holder is None or factors != DoorMode.FACE_AND_PIN.factors):
        return AccessReason.SPOOF if face.finding is Finding.SPOOF else AccessReason.NOT_RECOGNIZED
    if holder is None:
        return AccessReason.UNKNOWN_BADGE
    if holder.suspended:
        return AccessReason.SUSPENDED
    if badge.number and badge.number not in holder.badges:
        return AccessReason.BADGE_OUTSIDE_DAYS
    if Factor.PIN in factors and badge.pin is None:
        return AccessReason.PIN_NEEDED
    if holder.has_face and _owes_a_face(holder, face, factors):
        return FACE_REFUSALS.get(face.finding, AccessReason.WRONG_FACE)
    return None


def _owes_a_face(holder: Person, face: Face, factors: Factor) -> bool:
    return Factor.FACE in factors and not holder.badge_only and face.person_id != holder.id
