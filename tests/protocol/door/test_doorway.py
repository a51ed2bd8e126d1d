import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from math import inf

import pytest

from transom_protocol.door.hours import Hours
from transom_protocol.door.machine import DoorMachine
from transom_protocol.door.policy import DoorMode, DoorSettings, Policy
from transom_protocol.door.state import DoorEventKind, Line, Release
from transom_protocol.door.steps import Admitted, Now, Sensed, Tick

MONDAY_AT_8 = datetime(2030, 1, 7, 8, tzinfo=UTC)
HOUR_S, UNLOCK_S, OFFICE_HOURS = 3600, 3, Hours.parse("mon-fri 9-17")
GRANT, COMMAND = Admitted(Release.GRANT), Admitted(Release.COMMAND)
OPEN, CLOSE = Sensed(Line.CONTACT, True), Sensed(Line.CONTACT, False)
PRESS, LET_GO = Sensed(Line.EXIT_BUTTON, True), Sensed(Line.EXIT_BUTTON, False)


class Door:
    def __init__(self, *first, unlock_s=UNLOCK_S, **settings):
        self.machine, self.now_s, self.events = DoorMachine(unlock_s), 0.0, []
        self.policy = Policy(DoorSettings(**settings), zone=UTC)
        self.after(*first)

    @property
    def state(self):
        return self.machine.doorway.state

    def set(self, **settings):
        self.policy = replace(self.policy, settings=replace(self.policy.settings, **settings))

    def after(self, *steps):
        """A number is seconds that pass. Returns why the lock is released."""
        for step in steps:
            waits = isinstance(step, int | float)
            self.now_s += step if waits else 0
            now = Now(self.now_s, MONDAY_AT_8 + timedelta(seconds=self.now_s))
            self.events += self.machine.step(Tick() if waits else step, self.policy, now)
        return self.state.release


@pytest.mark.parametrize(
    ("steps", "events"),
    [
        ([GRANT, 1, OPEN, 5, CLOSE, 60], "opened closed"),
        ([GRANT, 60], "not_opened"),
        ([GRANT, 3.5, OPEN], "opened"),
        ([GRANT, 4.5, OPEN], "not_opened forced_open"),
        ([COMMAND, 1, OPEN, 29, GRANT, 29, CLOSE], "unlocked opened closed"),
        ([GRANT, OPEN, 31, 31, CLOSE], "opened held_open closed"),
        ([GRANT, OPEN, CLOSE, 1.5, OPEN], "opened closed forced_open"),
        ([PRESS, 10, LET_GO, 2, OPEN, CLOSE], "exit_button opened closed"),
        ([Sensed(Line.FIRE, True), OPEN, 99, Sensed(Line.FIRE, False), 9], "fire opened fire_ended"),
        ([Sensed(Line.TAMPER, level) for level in (False, True, True, False)], "tamper tamper_ended"),
    ],
)
def test_what_a_door_reports(steps, events):
    assert Door(CLOSE, *steps).events == events.split()


def test_it_relocks_when_it_closes_and_alarms_last_until_then():
    door = Door(CLOSE)
    assert [door.after(step) for step in (GRANT, OPEN, CLOSE)] == ["grant", "grant", None]
    door.after(2, OPEN, 30)
    assert (door.state.forced_open, door.state.held_open, door.state.is_open) == (True, True, True)
    door.after(CLOSE)
    assert (door.state.forced_open, door.state.held_open, door.state.is_open) == (False, False, False)


def test_a_door_with_no_contact_or_found_open_is_not_accused():
    assert Door(GRANT, 60).events == []
    assert Door(OPEN, 31).events == ["held_open"]
    assert Door(CLOSE, GRANT, OPEN, HOUR_S, held_open_s=0).events == ["opened"]


def test_a_hold_ends_on_time_and_the_door_may_stand_open_until_then():
    door = Door(CLOSE, hold_until=MONDAY_AT_8 + timedelta(hours=1))
    assert [door.after(*steps) for steps in ([OPEN, CLOSE, OPEN], [HOUR_S - 1], [1])] == [
        "hold",
        "hold",
        None,
    ]
    assert door.events == ["unlocked", "opened", "closed", "opened", "locked"]


def test_a_schedule_keeps_to_its_hours_and_to_open_days():
    door = Door(unlock_hours=OFFICE_HOURS)
    door.policy = replace(door.policy, closed_days=frozenset([date(2030, 1, 8)]))
    releases = [door.after(hours * HOUR_S) for hours in (0, 1, 8, 17, 24)]
    assert releases == [None, "schedule", None, None, "schedule"]


def test_it_can_wait_each_day_for_the_first_person_whom_no_command_replaces():
    door = Door(GRANT, unlock_hours=OFFICE_HOURS, first_person_in=True)
    releases = [door.after(*steps, 10) for steps in ([HOUR_S], [COMMAND], [GRANT], [24 * HOUR_S])]
    assert releases == [None, None, "schedule", None]


def test_behind_a_panel_nothing_is_released():
    assert Door(unlock_s=None, unlock_hours=OFFICE_HOURS).after(2 * HOUR_S, GRANT) is None


def test_fire_and_the_exit_button_always_release_and_in_a_lockdown_nothing_else_does():
    seen = Counter()
    for seed in range(80):
        pick, door = random.Random(seed).choice, Door(held_open_s=5)
        levels, let_go_s = dict.fromkeys(Line, False), -inf
        for _ in range(150):
            change = pick(
                [
                    {"locked_down": pick((True, False))},
                    {"hold_until": pick((None, MONDAY_AT_8 + timedelta(seconds=door.now_s + 20)))},
                    {"unlock_hours": pick((None, Hours.parse("daily 0-24")))},
                    {"first_person_in": pick((True, False))},
                    {"mode": pick([*DoorMode])},
                    *[{}] * 15,
                ]
            )
            door.set(**change)
            step = pick(
                [GRANT, COMMAND, 0.1, 1, 7, *(Sensed(line, pick((True, False, False))) for line in Line)]
            )
            if isinstance(step, Sensed):
                let_go_s = door.now_s if step == LET_GO and levels[Line.EXIT_BUTTON] else let_go_s
                levels[step.line] = step.is_active
            release, is_locked_down = door.after(step), door.policy.settings.locked_down
            assert (door.machine.doorway.released_until_s > door.now_s) == bool(release)
            if levels[Line.FIRE] or levels[Line.EXIT_BUTTON]:
                assert release == ("fire" if levels[Line.FIRE] else "exit_button")
            elif is_locked_down and release:
                assert (release, door.now_s < let_go_s + UNLOCK_S) == ("exit_button", True)
            seen[release, is_locked_down] += 1
        seen.update(door.events)
    assert min(seen[release, True] for release in (None, "fire", "exit_button")) > 100
    assert all(seen[release, False] for release in Release)
    assert all(seen[kind] for kind in set(DoorEventKind) - {DoorEventKind.BADGE_REFUSED})
