"""The door's state machine as its agent runs it: on the kept policy, with a report of all that happens."""

import secrets
from collections.abc import Callable, Iterator
from typing import Protocol

from transom_agent.door.kept_policy import KeptPolicy
from transom_protocol.clock import steady_s
from transom_protocol.door.machine import DoorMachine
from transom_protocol.door.policy import Policy
from transom_protocol.door.reason import AccessReason
from transom_protocol.door.state import DoorEventKind
from transom_protocol.door.steps import Answer, Badge, Claim, Input, Ruling, Stored
from transom_protocol.messages import (
    Attempt,
    Card,
    Denial,
    DoorReport,
    Grant,
    Missed,
    MissedVisit,
    PinRequest,
    Report,
)


class Link(Protocol):
    """What a door needs of the way to its server."""

    def send(self, message: Attempt) -> None: ...

    def beat(self) -> None:
        """Send a heartbeat now."""

    def report(self, report: Report, *, durably: bool = False) -> None:
        """`durably` waits until it is on disk."""


class OwnMachine:
    """It always has the door's inputs, and has badges while the server is away. For one thread."""

    def __init__(
        self, unlock_s: float | None, link: Link, policy: KeptPolicy, is_cut_off: Callable[[float], bool]
    ) -> None:
        self._machine = DoorMachine(unlock_s)
        self.doorway = self._machine.doorway
        self._link, self._policy, self._is_cut_off = link, policy, is_cut_off

    def step(self, given: Input, now_s: float) -> list[Answer]:
        return [*self._step(given, now_s)]

    def decide(self, attempt: Attempt, card: Card) -> list[Answer]:
        number, policy = self._policy_for(card, attempt.read_s)
        badge = Badge(attempt.attempt, number, "reader", attempt.read_s, card, attempt.pin)
        return [*self._step(badge, attempt.read_s, policy)]

    def report_badge(
        self,
        what: Missed,
        at_s: float,
        card: Card,
        holder: str | None = None,
        why: AccessReason | None = None,
    ) -> None:
        """No door opens that the disk does not know of."""
        report = MissedVisit(secrets.randbits(52), what, at_s, at_s, card, holder, why)
        self._link.report(report, durably=what is Missed.BADGE_GRANTED)

    def _step(self, given: Input, now_s: float, policy: Policy | None = None) -> Iterator[Answer]:
        """Only a step that concerns a badge is given anyone's rules, and then only its holder's."""
        now = self._policy.now(now_s)
        for action in self._machine.step(given, policy or self._policy.of_door(now_s), now):
            if isinstance(action, DoorEventKind):
                self._link.report(DoorReport(secrets.randbits(52), action, now_s))
            elif isinstance(action, Claim) and action.badge:
                yield from self._step(action, steady_s(), self._policy_for(action.badge.detail, now_s)[1])
            elif isinstance(action, Ruling) and action.claim.badge:
                self._store(action.claim.badge, action)
                yield from self._step(Stored(action), steady_s(), policy)
            elif isinstance(action, Grant | Denial | PinRequest):
                yield action

    def _policy_for(self, card: Card, now_s: float) -> tuple[str, Policy]:
        return self._policy.for_card(card, now_s, may_fall_back=self._is_cut_off(now_s))

    def _store(self, badge: Badge, ruling: Ruling) -> None:
        if ruling.person_id and ruling.wrong_pins:
            self._policy.keep_wrong_pins(ruling.person_id, ruling.wrong_pins)
        what = Missed.BADGE_GRANTED if isinstance(ruling.answer, Grant) else Missed.BADGE_REFUSED
        is_known = ruling.permission.reason is not AccessReason.UNKNOWN_BADGE  # The copy has not everyone.
        access = ruling.permission.reason if is_known else None
        self.report_badge(what, badge.read_s, badge.detail, ruling.person_id, access)
