"""Random changes, backups, losses and restores widen no access and lose no face."""

import random
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product

from tests.galleries import add, library
from transom_protocol.door import pin
from transom_protocol.door.policy import DoorMode, Factor
from transom_protocol.errors import InputError
from transom_server.operations.actor import Actor
from transom_server.operations.housekeeping import keep_house
from transom_server.operations.merging import merge_records
from transom_server.settings import PrivacySettings
from transom_server.storage.errors import Conflict
from transom_server.storage.gallery import Gallery

SEEDS = 10
NAMES, GROUPS, DOORS = ("Ada", "Bo", "Cy", "Di"), ("Staff", "Lab"), ("front", "back")
NUMBERS, DAYS = ("1:1", "1:2", "1:3", "1:4"), ("", "2090-01-02", "2090-01-03")
MOMENTS = [datetime(2090, 1, 2, 12, tzinfo=UTC) + timedelta(hours=hours) for hours in (-24, 0, 8, 24, 48)]


def openings(gallery):
    """Each way to open a door: who, showing what, where and when; or with no one, what else opens it."""
    found = set()
    for door, at in product(gallery.doors.all(), MOMENTS):
        policy, settings = gallery.policies.whole(door).as_of(at), door.settings
        if settings.locked_down or settings.mode is DoorMode.REPORT_ONLY:
            continue
        others = {"schedule": policy.is_in_unlock_hours(at), "mqtt": settings.mqtt_commands}
        found |= {(door.id, at, way) for way, opens in others.items() if opens}
        for one in policy.people.values():
            if not policy.permission(one.id, at).allowed:
                continue
            for badge, face, code in product(
                (None, *one.badges), {False, one.has_face}, {None, one.pin_hash}
            ):
                shown = {
                    Factor.BADGE: badge,
                    Factor.FACE: face or (badge and one.badge_only),
                    Factor.PIN: code,
                }
                if all(shown[factor] for factor in policy.factors(at)):
                    found.add((one.id, door.id, at, badge, face, code))
    return found


def faces(gallery):
    return {look.id.partition("-")[0] for one in gallery.people.all(suspended_too=True) for look in one.looks}


class Run:
    def __init__(self, seed, folder):
        self.random, self.folder, self.backups = random.Random(seed), folder, []
        self.gallery, self.seen = Gallery.open(folder / "data"), Counter()
        access = library(self.gallery).access
        access.set_time_zone("UTC")
        for name, number in zip(NAMES, NUMBERS, strict=True):
            add(self.gallery, name)
            access.issue_badge(name, number)
            access.set_pin(name, "4817")
        for group, door in zip(GROUPS, DOORS, strict=True):
            access.create_group(group, *self.random.sample(NAMES, 3))
            access.add_door(door)
            access.allow(door, self.random.choice(NAMES), groups=[group])
            access.configure(
                door, mode="face_alone", takes_passes=True, mqtt_commands=True, unlock_hours="daily 9-17"
            )
        access.amend_person(self.random.choice(NAMES), badge_only=True)

    def change(self):
        site, pick = library(self.gallery), self.random.choice
        access, name, group, door, number = site.access, pick(NAMES), pick(GROUPS), pick(DOORS), pick(NUMBERS)
        days, named = {pick(("first_day", "last_day")): pick(DAYS)}, self.gallery.people.named
        moves = (
            lambda: add(self.gallery, name),
            lambda: site.forget(name),
            lambda: site.withdraw_consent(name, "by letter"),
            lambda: merge_records(Actor(self.gallery), *map(named, self.random.sample(NAMES, 2))),
            lambda: access.suspend(name, "left"),
            lambda: access.resume(name),
            lambda: access.remove_all(name),
            lambda: access.amend_person(name, badge_only=pick((True, False))),
            lambda: access.amend_person(name, **days),
            lambda: access.amend_person(name, pass_last_day=pick(DAYS)),
            lambda: access.issue_badge(name, number, **days),
            lambda: access.revoke_badge(number),
            lambda: access.add_to_group(group, name),
            lambda: access.remove_from_group(group, name),
            lambda: access.delete_group(group),
            lambda: access.allow(door, name, hours=pick((None, "daily 9-17")), **days),
            lambda: access.allow(door, groups=[group], hours=pick((None, "daily 9-17"))),
            lambda: access.disallow(door, name),
            lambda: access.disallow(door, groups=[group]),
            lambda: access.configure(door, mode=pick(list(DoorMode))),
            lambda: access.configure(door, timed_modes=pick(({}, {pick(list(DoorMode)[1:]): "daily 9-17"}))),
            lambda: access.configure(door, **{pick(("takes_passes", "mqtt_commands")): pick((True, False))}),
            lambda: access.configure(door, unlock_hours=pick(("", "daily 18-23"))),
            lambda: pick((access.lock_down, access.lift_lockdown))(door),
            lambda: access.set_pin(name, "9052"),
            lambda: access.clear_pin(name),
            lambda: access.close_on(pick(DAYS[1:]), door=pick((door, None))),
            lambda: access.set_time_zone(pick(("UTC", "Asia/Tokyo"))),
        )
        with suppress(InputError):  # It names someone who is gone, or a badge that is held.
            pick(moves)()

    def back_up(self):
        library(self.gallery).back_up(file := self.folder / f"backup {len(self.backups)}")
        self.backups.append((file, faces(self.gallery)))
        self.at_last_backup = openings(self.gallery)

    def lose(self):
        self.gallery.close()
        for lost in self.gallery.folder.glob("gallery.sqlite3*"):
            lost.unlink()
        self.gallery = Gallery.open(self.gallery.folder)
        if self.random.random() < 0.5:  # A server starts on the empty folder.
            keep_house(Actor(self.gallery), PrivacySettings())

    def recover(self):
        """With any backups in any order, into the gallery or after its loss."""
        before, had = openings(self.gallery), faces(self.gallery)
        if is_lost := self.random.random() < 0.8:
            self.lose()
        expected = set() if is_lost else set(had)
        for file, backed_up in self.random.choices(self.backups, k=2):
            try:
                library(self.gallery).restore(file)
                expected |= backed_up & had
            except Conflict:
                self.seen["refused"] += 1
            keep_house(Actor(self.gallery), PrivacySettings())
            assert expected <= faces(self.gallery) <= had
            assert openings(self.gallery) <= before if is_lost else openings(self.gallery) == before
        self.seen.update(kept=bool(openings(self.gallery)), narrowed=bool(self.at_last_backup - before))

    def play(self):
        for _ in range(2):
            self.back_up()
            for _ in range(self.random.randrange(4, 12)):
                self.change()
        self.recover()
        self.gallery.close()


def test_no_restore_widens_access_or_loses_a_face(tmp_path, monkeypatch):
    monkeypatch.setattr(pin, "COST", 4)
    seen = Counter()
    for seed in range(SEEDS):
        (run := Run(seed, tmp_path / str(seed))).play()
        seen += run.seen
    assert min(seen[kind] for kind in ("kept", "narrowed", "refused")) >= 3
