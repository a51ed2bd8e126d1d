"""What docs/door.md promises, over random sequences of inputs.

A caller stores claims late, repeats steps, and changes the policy between them. What it checks, it works
out from the inputs and from its own tables, not from the machine's state.
"""

import random
from collections import Counter
from datetime import UTC, date, datetime
from math import inf

import pytest

from tests.protocol.door.pins import HASHES, PINS
from transom_protocol.door.hours import Hours
from transom_protocol.door.machine import DoorMachine
from transom_protocol.door.pin import WrongPins
from transom_protocol.door.policy import Days, DoorMode, DoorSettings, Person, Policy, Terms
from transom_protocol.door.reason import AccessReason
from transom_protocol.door.steps import (
    Badge,
    Claim,
    Command,
    Compared,
    Face,
    Finding,
    Head,
    Heartbeat,
    Now,
    Stored,
    Tick,
    Verify,
    Visitor,
)
from transom_protocol.limits import ATTEMPT_S, GRANT_S
from transom_protocol.messages import Denial, Grant

NAMES, NUMBERS = ("ada", "bo", "grace"), ("1:1", "1:2", "1:3", "99")
MONDAY_NOON = datetime(2030, 1, 7, 12, tzinfo=UTC)
ENDED = Days(last=date(2030, 1, 6))
RULES = {
    "always": (Terms(),),
    "now": (Terms(Hours.parse("mon 9-17")),),
    "later": (Terms(Hours.parse("tue 9-17")),),
    "ended": (Terms(days=ENDED),),
    None: (),
}
COOLDOWN_S = 2.0


class Run:
    def __init__(self, seed):
        self.random, self.machine, self.now_s = random.Random(seed), DoorMachine(), 0.0
        self.holders = dict(zip(NUMBERS, (*NAMES, "ada"), strict=True))
        self.rules, self.passes, self.suspended = dict.fromkeys(NAMES, "always"), {"grace"}, set()
        self.is_revoked = self.is_closed = False
        self.ended, self.is_locked_down, self.takes_passes = set(), False, True
        self.mode = [*DoorMode][1:][seed % 5]
        self.has_panel = seed % 3 == 0
        self.badges, self.claims, self.unstored, self.rulings = [], [], [], []
        self.answers, self.granted_s, self.kinds, self.faces = Counter(), {}, Counter(), {}
        self.wrong_pins = dict.fromkeys(NAMES, WrongPins())
        self.step(Heartbeat(self.has_panel))

    def step(self, given):
        people = {
            name: Person(
                name,
                RULES[self.rules[name]],
                tuple(number for number, holder in self.holders.items() if holder == name),
                has_face=name != "grace",
                badge_only=name in self.passes,
                suspended=name in self.suspended,
                days=ENDED if name in self.ended else Days(),
                pass_days=ENDED if f"pass of {name}" in self.ended else Days(),
                badge_days={one: ENDED for one in self.ended if self.holders.get(one) == name},
                pin_hash=HASHES[name],
                wrong_pins=self.wrong_pins[name],
            )
            for name in NAMES
        }
        closed = frozenset([MONDAY_NOON.date()] * self.is_closed)
        settings = DoorSettings(
            self.mode, COOLDOWN_S, takes_passes=self.takes_passes, locked_down=self.is_locked_down
        )
        policy = Policy(settings, people, UTC, closed, bool(self.passes), self.is_revoked)
        actions = self.machine.step(given, policy, Now(self.now_s, MONDAY_NOON))
        claims = [each for each in actions if isinstance(each, Claim)]
        self.claims += claims
        self.unstored += claims
        assert isinstance(given, Stored | Command) or not any(
            isinstance(each, Grant | Denial) for each in actions
        )
        return actions

    def play(self):
        moves = self.present, self.show, self.announce, self.store, self.repeat, self.change, self.wait
        for move in self.random.choices((*moves, self.command), (4, 8, 2, 8, 2, 1, 4, 0.5), k=150):
            move()
        self.step(Tick(is_last=True))
        while self.unstored:
            self.store()

    def present(self):
        source = self.random.choice(("reader", "api"))
        number, pin = self.random.choice(NUMBERS), None
        if source == "reader" and "pin" in self.mode and self.random.random() < 0.8:
            number = self.random.choice((number, ""))
            pin = PINS[self.random.choice((self.holders.get(number) or "ada", "bo"))]
        self.badges.append(Badge(len(self.badges), number, source, self.now_s, pin=pin))
        self.step(self.badges[-1])

    def command(self):
        age_s = self.random.choice((0, 0, GRANT_S + 0.01))
        command = Command(-1, self.now_s - age_s)
        first, again = (isinstance(self.step(command)[-1], Grant) for _ in range(2))
        is_barred = self.is_locked_down or self.is_revoked or self.mode is DoorMode.REPORT_ONLY
        assert (first, again) == (not (age_s or is_barred or self.has_panel), False)

    def show(self):
        head = Head(
            self.random.randrange(2),
            self.now_s - self.random.choice((0, 0, 0.5)),
            self.random.choice((600, 700, 1200)),
            shows_face=self.random.random() < 0.8,
            person_id=self.random.choice(("ada", "bo", None)),
        )
        other = self.faces.get(1 - head.track)
        self.faces[head.track] = head
        for verify in (each for each in self.step(head) if isinstance(each, Verify)):
            if verify.badge:
                assert verify.badge is self.badges[-1]
                assert 0 <= head.captured_s - verify.badge.read_s < ATTEMPT_S
            if other and head.captured_s - other.captured_s < 1:
                assert head.distance_mm <= other.distance_mm + 150
            finding = self.random.choice(
                (Finding.MATCH, Finding.MATCH, Finding.ANOTHER, Finding.SPOOF, Finding.UNSURE)
            )
            person_id = verify.person_id if finding is Finding.MATCH else None
            self.step(
                Compared(
                    verify.badge, Face(finding, person_id, (head.track, head.captured_s), head.captured_s)
                )
            )

    def announce(self):
        name, crop = self.random.choice(("ada", "bo", None)), self.random.choice(((0, self.now_s), None))
        self.step(
            Visitor(0, Face(Finding.MATCH if name else Finding.UNSURE, name, crop, self.now_s), self.now_s)
        )

    def store(self):
        if self.unstored:
            if (claim := self.unstored.pop(0)).badge and claim.badge.number and self.random.random() < 0.1:
                self.holders[claim.badge.number] = self.random.choice(NAMES)  # Reissued while it waited.
            self.conclude(claim)

    def repeat(self):
        """A claim that has had its answer, a commit that is reported twice, and one that failed."""
        if self.rulings:
            self.check(ruling := self.random.choice(self.rulings), self.step(Stored(ruling)))
            self.conclude(ruling.claim)
        if self.unstored:
            self.step(self.unstored[0])

    def conclude(self, claim):
        (ruling,) = self.step(claim)
        self.rulings.append(ruling)
        if ruling.wrong_pins:
            self.wrong_pins[ruling.person_id] = ruling.wrong_pins
        self.check(ruling, self.step(Stored(ruling)))

    def change(self):
        pick, name = self.random.choice, self.random.choice(NAMES)
        match self.random.randrange(10):
            case 0:
                self.holders[pick(NUMBERS)] = pick((name, None))
            case 1:
                self.rules[name] = pick([*RULES])
            case 2:
                self.passes ^= {name}
            case 3:
                self.suspended = pick(({name}, set()))
            case 4:
                self.is_revoked = self.random.random() < 0.3
            case 5:
                self.is_closed = not self.is_closed
            case 6:
                self.ended = {pick((name, f"pass of {name}", pick(NUMBERS)))}
            case 7:
                self.is_locked_down = self.random.random() < 0.5
            case 8:
                self.takes_passes = not self.takes_passes
            case _:
                self.mode = pick([*DoorMode])

    def wait(self):
        self.now_s += self.random.choice((0.1, 0.3, 1, 3, 9))
        self.step(Heartbeat(self.has_panel))
        self.step(Tick())

    def check(self, ruling, answers):
        badge, face = ruling.claim.badge, ruling.claim.face
        self.answers[ruling.claim] += len(answers)
        assert self.answers[ruling.claim] <= 1, "a claim is answered once"
        for grant in (each for each in answers if isinstance(each, Grant)):
            name = self.holders[badge.number] if badge and badge.number else face.person_id
            has_face = bool(face.finding is Finding.MATCH and face.person_id == name and grant.crop)
            has_pass = name in self.passes and self.takes_passes and f"pass of {name}" not in self.ended
            has_badge, has_pin = bool(badge and badge.number), bool(badge and badge.pin == PINS[name])
            assert has_face or (has_badge and has_pass) or "face" not in self.mode, "no grant without factors"
            assert has_badge or "badge" not in self.mode
            assert has_pin or "pin" not in self.mode
            assert grant.attempt == (badge and badge.attempt)
            assert not any((self.is_locked_down, face.is_behind))
            assert not self.ended & {name, badge and badge.number}
            assert self.rules[name] == "always" or (self.rules[name] == "now" and not self.is_closed)
            assert not any((self.is_revoked, name in self.suspended, self.mode is DoorMode.REPORT_ONLY))
            assert self.now_s - (grant.crop[1] if grant.crop else badge.read_s) < GRANT_S
            assert self.now_s - self.granted_s.get(name, -inf) >= COOLDOWN_S
            assert bool(grant.card) == (self.has_panel and not (has_badge and badge.source == "reader"))
            self.granted_s[name] = self.now_s
            self.kinds[self.mode] += 1
            self.kinds["pass"] += "face" in self.mode and not has_face


@pytest.fixture(scope="module")
def runs():
    """Playing a run checks each grant in it."""
    runs = [Run(seed) for seed in range(400)]
    for run in runs:
        run.play()
    return runs


def test_grants_of_every_kind_have_their_factors_and_come_once_and_never_after_a_revocation(runs):
    kinds = sum((run.kinds for run in runs), Counter())
    assert min(kinds[kind] for kind in (*[*DoorMode][1:], "pass")) > 20


def test_the_runs_meet_every_refusal_that_a_door_can_give(runs):
    assert {ruling.permission.reason for run in runs for ruling in run.rulings} == set(AccessReason) - {
        AccessReason.SERVER_AWAY,
        AccessReason.PASSED_ON,
    }


def test_each_badge_gets_one_event_and_one_answer(runs):
    for run in runs:
        claims = [claim for claim in run.claims if claim.badge]
        claimed = {claim.badge.attempt for claim in claims}
        assert len(claimed) == len(claims)
        for badge in (one for one in run.badges if one.attempt not in claimed):  # It went on with its PIN.
            after = run.badges[badge.attempt + 1]
            assert (badge.pin, after.number, bool(after.pin)) == (None, badge.number, True)
        assert all(run.answers[claim] == 1 for claim in claims)
