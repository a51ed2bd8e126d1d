"""The agent with no server: its copy of the policy, and what it decides by it."""

import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from itertools import product
from unittest.mock import Mock
from zoneinfo import ZoneInfo

import pytest

from tests.protocol.door.pins import HASHES, PINS
from transom_agent.door import kept_policy, own_machine
from transom_agent.door.kept_policy import POLICY_FILE, STAMP_FILE, KeptPolicy
from transom_agent.door.own_machine import OwnMachine
from transom_protocol.cards import card_for_panel
from transom_protocol.door.hours import Hours
from transom_protocol.door.machine import DoorMachine
from transom_protocol.door.offline import encode_policy, for_agent, revision_of
from transom_protocol.door.pin import WrongPins
from transom_protocol.door.policy import Days, DoorMode, DoorSettings, Person, Policy, Terms, TimedMode
from transom_protocol.door.steps import Badge, Compared, Face, Finding, Now
from transom_protocol.messages import Attempt, Grant, Notice, PolicyPart

START, HOUR_S, SECRET = datetime(2030, 1, 7, 12, tzinfo=UTC), 3600, b"secret"
NUMBERS = {name: f"1:{number}" for number, name in enumerate(PINS, 1)}
ADA = Person("ada", (Terms(group="Finance"),), ("1:1",), pin_hash=HASHES["ada"])
BADGE_DOOR = Policy(DoorSettings(DoorMode.BADGE_ALONE, offline_hours=10), {"ada": ADA}, UTC)


@pytest.fixture(autouse=True)
def host(monkeypatch):
    """Its steady clock, its date and its boot."""
    host = Mock(steady_s=0.0, date=START, boot="first")
    monkeypatch.setattr(kept_policy, "steady_s", lambda: host.steady_s)
    monkeypatch.setattr(kept_policy, "_boot", lambda: host.boot)
    monkeypatch.setattr(kept_policy, "time", Mock(time=lambda: host.date.timestamp()))
    return host


def given(policy, folder=None, *, locked_down=False):
    kept, data = KeptPolicy(folder, SECRET), encode_policy(for_agent(policy, START))
    arrived = [
        kept.receive(PolicyPart(revision_of(data), at, data[at : at + 99])) for at in range(0, len(data), 99)
    ]
    assert arrived == [False] * (len(arrived) - 1) + [True]
    kept.note(Notice(START.timestamp(), locked_down, revision_of(data)), 0)
    kept.save()
    return kept


def grants(policy, at, name, pin=None, *, shows_face=False):
    machine, now, badge = DoorMachine(), Now(0, at), Badge(1, NUMBERS[name], "reader", 0, pin=pin)
    actions = machine.step(badge, policy, now)
    if machine.awaits_a_face and shows_face:
        actions = machine.step(Compared(badge, Face(Finding.MATCH, name, (1, 0), 0)), policy, now)
    rulings = [machine.step(one, policy, now)[0] for one in actions if getattr(one, "badge", None)]
    return any(isinstance(ruling.answer, Grant) for ruling in rulings)


def grants_alone(kept, now_s, name="ada", pin=None):
    _, policy = kept.for_card(card_for_panel(NUMBERS[name]), now_s, may_fall_back=True)
    return grants(policy, kept.now(now_s).date, name, pin)


def any_policy(pick):
    def days():
        return pick([*[Days()] * 20, Days(last=date(2030, 1, 7)), Days(first=date(2030, 1, 8))])

    def hours():
        return Hours.parse(pick(("mon 9-17", "daily 0-12", "tue-wed 0-24")))

    people = {
        name: Person(
            name,
            tuple(
                Terms(pick((None, hours())), pick((True, False)), "group", days())
                for _ in range(pick((0, 1, 2, 2)))
            ),
            (NUMBERS[name],),
            has_face=pick((True, True, False)),
            badge_only=pick((True, False, False)),
            suspended=pick((True, *[False] * 6)),
            days=days(),
            pass_days=days(),
            badge_days={NUMBERS[name]: days()},
            pin_hash=pick((HASHES[name], HASHES[name], None)),
            expires_at=pick((None, None, START + timedelta(hours=5), START + timedelta(days=400))),
        )
        for name in PINS
    }
    settings = DoorSettings(
        pick([*DoorMode]),
        takes_passes=pick((True, False)),
        timed_modes=tuple(TimedMode(pick([*DoorMode][1:]), hours()) for _ in range(pick((0, 0, 1, 2)))),
        offline_mode=pick((None, None, DoorMode.BADGE_ALONE, DoorMode.BADGE_AND_PIN)),
        offline_hours=pick((0, 24, 72, 72)),
        locked_down=pick((True, *[False] * 6)),
    )
    return Policy(settings, people, ZoneInfo("Europe/Oslo"), frozenset([date(2030, 1, 8)] * pick((0, 1))))


def test_alone_it_never_grants_what_the_server_would_refuse_whatever_its_clock_says(host, tmp_path):
    """With a fallback, the server is shown the face that the fallback stands for."""
    seen = Counter()
    for seed in range(250):
        policy = any_policy(pick := random.Random(seed).choice)
        host.steady_s, host.boot, has_rebooted = 0, "first", seed % 2 == 0
        kept = given(policy, tmp_path if has_rebooted else None)
        if has_rebooted:
            host.boot, kept = "second", None
        for passed_s, name, is_right in product(
            (0, 6 * HOUR_S, 20 * HOUR_S, 80 * HOUR_S), PINS, (True, False)
        ):
            at, pin = START + timedelta(seconds=passed_s), PINS[name] if is_right else pick((None, "1"))
            host.date = at + timedelta(hours=pick((0, 0, 0, -6, -passed_s / HOUR_S, 13, -9000)))
            host.boot = "second" if has_rebooted else "first"
            kept = kept or KeptPolicy(tmp_path, SECRET)
            alone = grants_alone(kept, passed_s, name, pin)
            served = grants(policy, at, name, pin, shows_face=bool(policy.settings.offline_mode))
            assert served or not alone, seed
            assert not (alone and passed_s >= policy.settings.offline_hours * HOUR_S)
            if (
                not (has_rebooted or policy.settings.offline_mode)
                and passed_s < policy.settings.offline_hours * HOUR_S
            ):
                assert alone == served, seed
            seen[alone, has_rebooted, bool(policy.settings.offline_mode)] += 1
    assert min(seen[True, *kind] for kind in product((True, False), repeat=2)) > 10


def test_a_copy_holds_only_what_the_door_can_use():
    def copy(**settings):
        return for_agent(replace(BADGE_DOOR, settings=DoorSettings(**settings)), START).people

    assert copy(mode=DoorMode.BADGE_ALONE) == {"ada": replace(ADA, rules=(Terms(),), pin_hash=None)}
    assert copy(offline_mode=DoorMode.BADGE_AND_PIN)["ada"].pin_hash
    assert copy(takes_passes=True) == copy(mode=DoorMode.BADGE_ALONE, offline_hours=0) == {}


def test_it_outlasts_a_restart_and_expires_by_the_steady_clock(host, tmp_path):
    given(BADGE_DOOR, tmp_path)
    host.date = START - timedelta(days=999)
    kept = KeptPolicy(tmp_path, SECRET)
    assert [grants_alone(kept, hours * HOUR_S) for hours in (9.9, 10)] == [True, False]
    assert kept.now(HOUR_S).date == START + timedelta(hours=1)


def test_reboots_with_a_clock_that_stands_still_do_not_make_it_younger(host, tmp_path):
    given(BADGE_DOOR, tmp_path)
    works = []
    for host.boot in "abcd":
        host.steady_s, kept = 3 * HOUR_S, KeptPolicy(tmp_path, SECRET)
        works.append(grants_alone(kept, host.steady_s))
        kept.save()
    assert works == [True, True, True, False]


def test_wrong_pins_count_across_restarts_until_the_server_has_a_new_pin(tmp_path, monkeypatch):
    def typing(pin):
        kept, card = KeptPolicy(tmp_path, SECRET), card_for_panel(NUMBERS["ada"])
        answers = OwnMachine(3, Mock(), kept, lambda _: True).decide(Attempt(1, 0, card, pin=pin), card)
        kept.save()
        return answers == [Grant(1, None)]

    monkeypatch.setattr(own_machine, "steady_s", lambda: 0.0)
    given(policy := replace(BADGE_DOOR, settings=DoorSettings(DoorMode.BADGE_AND_PIN)), tmp_path)
    assert [*map(typing, ["0"] * 4 + [PINS["ada"]])] == [False] * 4 + [True]
    assert not any(map(typing, ["0"] * 5 + [PINS["ada"]]))
    renewed = replace(ADA, pin_hash=HASHES["bo"], wrong_pins=WrongPins(0, START + timedelta(seconds=1)))
    given(replace(policy, people={"ada": renewed}), tmp_path)
    assert typing(PINS["bo"])


def test_after_a_reboot_no_schedule_or_hold_unlocks(host, tmp_path):
    settings = DoorSettings(unlock_hours=Hours.parse("daily 0-24"), hold_until=START + timedelta(hours=9))
    assert given(Policy(settings, zone=UTC), tmp_path).current(0).is_in_unlock_hours(START)
    host.boot = "second"
    policy = KeptPolicy(tmp_path, SECRET).current(0)
    assert (policy.is_in_unlock_hours(START), policy.settings.hold_until) == (False, None)


@pytest.mark.parametrize("harm", [POLICY_FILE, STAMP_FILE, "another key"])
def test_a_copy_that_is_changed_or_another_agents_is_not_used(tmp_path, harm):
    given(BADGE_DOOR, tmp_path)
    if (file := tmp_path / harm).exists():
        file.write_bytes(file.read_bytes()[:-1] + b"!")
    assert not grants_alone(KeptPolicy(tmp_path, SECRET if file.exists() else b"another"), 0)


def test_a_lockdown_outlasts_reboots_expiry_and_revocation_until_the_server_lifts_it(host, tmp_path):
    given(BADGE_DOOR, tmp_path, locked_down=True)
    host.boot = "second"
    kept = KeptPolicy(tmp_path, SECRET)
    assert (grants_alone(kept, 0), kept.current(999 * HOUR_S).settings.locked_down) == (False, True)
    kept.note(Notice(START.timestamp(), False, "a copy that has yet to arrive"), 0)
    assert kept.current(0).settings.locked_down
    kept.note(Notice(START.timestamp(), False, kept.revision), 0)
    assert grants_alone(kept, 0)

    kept.note(Notice(START.timestamp(), True), 0)
    kept.discard(0)
    kept.save()
    policy = KeptPolicy(tmp_path, SECRET).current(0)
    assert (policy.people, policy.settings.locked_down) == ({}, True)


def test_a_server_with_older_news_neither_revives_a_badge_nor_lifts_a_lockdown():
    kept, older = given(replace(BADGE_DOOR, people={}), locked_down=True), encode_policy(BADGE_DOOR)
    kept.receive(PolicyPart(revision_of(older), 0, older))
    kept.note(Notice(START.timestamp(), False, revision_of(older), age_s=60), 10)
    assert (kept.current(10).people, kept.current(10).settings.locked_down) == ({}, True)
