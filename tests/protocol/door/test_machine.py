from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.protocol.door.pins import HASHES, PINS
from transom_protocol.door.hours import Hours
from transom_protocol.door.machine import GRACE_S, DoorMachine
from transom_protocol.door.policy import DoorMode, DoorSettings, Person, Policy, Terms, TimedMode
from transom_protocol.door.steps import (
    Badge,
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
from transom_protocol.limits import ATTEMPT_S
from transom_protocol.messages import Grant, PinRequest

START = datetime(2030, 1, 1, tzinfo=UTC)
PEOPLE = {
    name: Person(
        name, (Terms(),), (name,), has_face=not badge_only, badge_only=badge_only, pin_hash=HASHES.get(name)
    )
    for name, badge_only in (("ada", False), ("bo", False), ("grace", True), ("hal", True))
}


class Door:
    def __init__(self, **settings):
        self.machine, self.announced = DoorMachine(), []
        self.policy = Policy(DoorSettings(**{"takes_passes": True} | settings), PEOPLE, has_pass_holders=True)

    def step(self, given, now_s):
        return self.machine.step(given, self.policy, Now(now_s, START + timedelta(seconds=now_s)))

    def waiting(self, number="ada", read_s=100):
        self.step(Heartbeat(), read_s)
        self.step(badge := Badge(1, number, "reader", read_s), read_s)
        return badge

    def has_a_say(self, track, distance_mm, at_s):
        return any(isinstance(each, Verify) for each in self.step(Head(track, at_s, distance_mm), at_s))

    def compare(self, badge, finding, at_s):
        person_id = badge.number if finding is Finding.MATCH else None
        return self.step(Compared(badge, Face(finding, person_id, (1, at_s), at_s)), at_s)

    def answer(self, claims, at_s):
        (ruling,) = self.step(*claims, at_s)
        if ruling.wrong_pins:
            counted = replace(self.policy.people[ruling.person_id], wrong_pins=ruling.wrong_pins)
            self.policy = replace(self.policy, people=self.policy.people | {counted.id: counted})
        self.step(Stored(ruling), at_s)
        return ruling

    def show_pass(self, number, at_s):
        return self.answer(self.step(Badge(1, number, "reader", at_s), at_s), at_s).permission.reason

    def stranger(self, track, at_s, distance_mm=800, *, is_another=False):
        self.announced += self.step(Head(track, at_s, distance_mm, is_another=is_another), at_s)
        self.announced += self.step(Visitor(track, Face(Finding.UNSURE, detail=track), at_s), at_s)

    def announced_by(self, now_s, tick=Tick()):  # noqa: B008 - it is frozen
        self.announced += self.step(tick, now_s)
        return [claim.face.detail for claim in self.announced]


def test_only_a_face_captured_while_the_badge_waits_has_a_say():
    (door := Door()).waiting()
    assert [door.has_a_say(1, 700, at_s) for at_s in (99.9, 100, 100 + ATTEMPT_S)] == [False, True, False]


def test_an_owner_in_the_background_does_not_open_for_whoever_is_in_front():
    (door := Door()).waiting()
    assert door.has_a_say(1, 600, 100.0)
    assert not door.has_a_say(2, 1200, 100.1)
    assert door.has_a_say(3, 700, 100.1)  # Side by side.
    assert door.has_a_say(2, 1200, 101.2)  # The others have gone.


def test_nor_for_someone_in_front_who_shows_no_face():
    (door := Door()).waiting()
    door.step(Head(1, 100.0, 750, shows_face=False), 100.0)
    assert not door.has_a_say(2, 1300, 100.1)
    door.step(Head(1, 100.5, 1800, shows_face=False), 100.5)
    assert door.has_a_say(2, 1300, 100.6)


def test_another_face_is_refused_after_a_grace_and_an_unsure_one_only_when_time_is_up():
    badge = (door := Door()).waiting()
    assert not door.compare(badge, Finding.ANOTHER, 100 + GRACE_S / 2)
    assert not door.compare(badge, Finding.UNSURE, 105)
    assert not door.compare(badge, Finding.UNUSABLE, 106)
    assert not door.step(Tick(), 107)
    assert [claim.face.finding for claim in door.step(Tick(), 100 + ATTEMPT_S)] == [Finding.UNSURE]
    assert door.compare(door.waiting(read_s=200), Finding.ANOTHER, 200.1 + GRACE_S)


def test_an_attempt_ends_once_and_a_match_for_an_earlier_badge_is_void():
    first = (door := Door()).waiting()
    (ended,) = door.step(second := Badge(2, "bo", "reader", 101), 101)
    assert (ended.badge, ended.face.person_id) == (first, None)
    assert not door.compare(first, Finding.MATCH, 101)
    assert [len(door.compare(second, Finding.MATCH, 101)) for _ in range(2)] == [1, 0]
    assert not door.step(Tick(), 1000)


def test_an_attempt_does_not_outlast_a_silence_in_which_the_agent_gave_up():
    badge = (door := Door()).waiting()
    door.step(Heartbeat(), 106)
    assert not door.has_a_say(1, 700, 106)
    assert [claim.badge for claim in door.step(Tick(), 106)] == [badge]


def test_a_face_that_stays_is_held_for_longer_than_a_badge():
    def named(person_id, at_s):
        return door.answer(
            door.step(Visitor(1, Face(Finding.MATCH, person_id, (1, at_s), at_s), at_s), at_s), at_s
        )

    door = Door(mode=DoorMode.FACE_ALONE)
    assert named("ada", 0).answer == Grant(None, (1, 0))
    for now_s in range(60):
        door.step(Head(1, now_s, 800, person_id="ada"), now_s)
    assert named("bo", 60).permission.allowed
    assert [named("ada", now_s).permission.reason for now_s in (63.9, 64)] == ["cooldown", "always"]
    assert door.show_pass("grace", 100) == "always"
    door.step(Head(2, 104, 800, person_id="grace"), 104)
    assert [door.show_pass("grace", now_s) for now_s in (104.9, 105)] == ["cooldown", "always"]


def test_a_stranger_waits_for_a_pass_but_is_announced_within_three_seconds():
    (door := Door()).stranger(1, 0)
    door.stranger(2, 1)
    door.step(Head(1, 2.5, 800), 2.5)
    assert [door.announced_by(now_s) for now_s in (2.5, 3, 4)] == [[], [1], [1, 2]]


def test_a_pass_stands_for_the_nearest_unnamed_visitor_alone_however_often_it_is_shown():
    (door := Door(cooldown_s=0)).step(Head(1, 0, 500, person_id="ada"), 0)
    door.stranger(2, 0, 1200)
    door.stranger(3, 0, 700)
    for at_s in (0.2, 0.4):
        door.show_pass("grace", at_s)
    assert door.announced_by(9) == [2]


def test_a_pass_out_of_view_stands_for_the_next_visitor_if_they_come_at_once():
    (door := Door()).show_pass("grace", 0)
    door.stranger(1, 2)
    door.stranger(2, 2.5)
    door.show_pass("hal", 20)
    door.stranger(3, 24)
    assert door.announced_by(30) == [2, 3]


def test_a_pass_does_not_stand_for_the_next_face_on_its_track():
    (door := Door()).stranger(1, 0)
    door.show_pass("grace", 0.5)
    door.stranger(1, 2, is_another=True)
    assert door.announced_by(9) == [1]


def test_no_one_is_left_waiting_when_the_server_stops():
    (door := Door()).stranger(1, 0)
    assert door.announced_by(0.1, Tick(is_last=True)) == [1]
    door.stranger(2, 1)
    assert len(door.announced) == 2


def test_a_face_alone_waits_for_its_turn_behind_anyone_and_is_then_checked_afresh():
    door = Door(mode=DoorMode.FACE_ALONE)
    door.step(Head(2, 0, 600, shows_face=False), 0)
    door.step(Head(1, 0, 1200, person_id="ada"), 0)
    assert not door.step(Visitor(1, Face(Finding.MATCH, "ada", (1, 0), 0), 0), 0)
    assert not door.has_a_say(1, 1200, 0.5)
    assert door.step(Head(1, 3, 700, person_id="ada"), 3) == [Verify(None, "ada")]
    assert not door.step(Compared(None, Face(Finding.UNSURE, None, (1, 3), 3)), 3)
    claims = door.step(Compared(None, Face(Finding.MATCH, "ada", (1, 3), 3)), 3)
    assert door.answer(claims, 3).answer == Grant(None, (1, 3))


def test_a_face_that_never_comes_to_the_front_opens_nothing():
    door = Door(mode=DoorMode.FACE_ALONE)
    door.step(Head(2, 0, 600), 0)
    door.step(Head(1, 0, 1200, person_id="ada"), 0)
    door.step(Visitor(1, Face(Finding.MATCH, "ada", (1, 0), 0), 0), 0)
    ruling = door.answer(door.step(Tick(), 3), 3)
    assert (ruling.permission.reason, ruling.answer) == ("someone_nearer", None)


def typing(door, pin, at_s, number="ada"):
    return door.answer(door.step(Badge(2, number, "reader", at_s, pin=pin), at_s), at_s).permission.reason


def test_a_badge_asks_for_its_pin_and_the_two_make_one_event():
    door = Door(mode=DoorMode.BADGE_AND_PIN)
    assert door.step(Badge(1, "ada", "reader", 0), 0) == [PinRequest(1)]
    assert typing(door, PINS["ada"], 3) == "always"
    door.step(Badge(3, "bo", "reader", 10), 10)
    assert door.answer(door.step(Tick(), 10 + ATTEMPT_S), 18).permission.reason == "pin_needed"
    assert [typing(door, PINS["ada"], 20, number) for number in ("bo", "hal")] == ["wrong_pin"] * 2


def test_wrong_pins_block_that_person_for_ever_longer_and_no_one_else():
    door = Door(mode=DoorMode.BADGE_AND_PIN)
    assert [typing(door, "0", 0) for _ in range(6)] == ["wrong_pin"] * 5 + ["pin_blocked"]
    assert [typing(door, PINS[who], 59, who) for who in ("ada", "bo")] == ["pin_blocked", "always"]
    assert sum(typing(door, "0", at_s) == "wrong_pin" for at_s in range(60, 86_400, 60)) < 30
    assert typing(door, PINS["ada"], 90_000) == "always"
    assert [typing(door, pin, 90_010) for pin in ("0", PINS["ada"])] == ["wrong_pin", "always"]


@pytest.mark.parametrize(("typed", "reason"), [("ada", "always"), ("bo", "wrong_pin")])
def test_a_pin_with_no_badge_is_taken_for_that_of_the_nearest_named_face(typed, reason):
    door = Door(mode=DoorMode.FACE_AND_PIN)
    named = door.answer(door.step(Visitor(1, Face(Finding.MATCH, "ada", (1, 0), 0), 0), 0), 0)
    assert (named.permission.reason, named.answer) == ("pin_needed", PinRequest(None))
    door.step(pin := Badge(1, "", "reader", 2, pin=PINS[typed]), 2)
    assert not door.has_a_say(1, 700, 2.1)
    assert door.step(Head(1, 2.2, 700, person_id="ada"), 2.2) == [Verify(pin, "ada")]
    claims = door.step(Compared(pin, Face(Finding.MATCH, "ada", (1, 2.2), 2.2)), 2.2)
    assert door.answer(claims, 2.2).permission.reason == reason
    assert PINS[typed] not in repr(claims)


def test_a_pass_stands_for_a_face_only_where_the_door_takes_passes():
    assert [Door(takes_passes=one).show_pass("grace", 0) for one in (True, False)] == [
        "always",
        "not_enrolled",
    ]


def test_someone_with_no_face_is_taken_for_the_holder_only_after_their_pin():
    door = Door(mode=DoorMode.FACE_AND_PIN)
    door.policy = replace(door.policy, people={"ada": replace(PEOPLE["ada"], has_face=False)})
    assert door.step(Badge(1, "ada", "reader", 0), 0) == [PinRequest(1)]
    assert door.answer(door.step(Tick(), ATTEMPT_S), ATTEMPT_S).permission.reason == "pin_needed"
    assert [typing(door, pin, 10) for pin in ("0", PINS["ada"])] == ["wrong_pin", "not_enrolled"]


def test_a_mode_for_given_hours_holds_in_them_and_where_in_doubt_the_door_asks_for_both():
    settings = DoorSettings(timed_modes=(TimedMode(DoorMode.BADGE_AND_PIN, Hours.parse("tue 9-17")),))
    policy, both = Policy(settings, zone=UTC), DoorMode.BADGE_AND_PIN.factors | DoorMode.FACE_ALONE.factors
    noon, night = (datetime(2030, 1, 1, hour, tzinfo=UTC) for hour in (12, 23))
    assert policy.factors(noon) == DoorMode.BADGE_AND_PIN.factors
    assert policy.factors(night) == DoorMode.BADGE_AND_FACE.factors
    assert replace(policy, closed_days=frozenset([date(2030, 1, 1)])).factors(noon) == both
    assert replace(policy, zone=None).factors(night) == both
