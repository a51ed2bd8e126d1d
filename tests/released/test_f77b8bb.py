"""What commit f77b8bb stored opens whole, each rule at its door. `write_f77b8bb.py` says what is in it."""

import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from tests.galleries import library, recognised, visit
from tests.released.moving import move_to_postgresql
from transom.demo.recordings import ENROLMENTS
from transom_protocol.names import digest
from transom_server.operations.actor import Actor
from transom_server.operations.restore import restore
from transom_server.settings import PrivacySettings
from transom_server.storage.gallery import Gallery
from transom_server.storage.schema import outbox

KEEP_VISITS = PrivacySettings(visit_days=36_500)
AT_THE_FRONT = [("Cleaners", "mon-sun 18:00-22:00", True), ("Staff", "mon-fri 07:00-19:00", False)]
OTHER_RULES = {"gate": [("Grace", "sat 09:00-13:00", False)], "lab": [("Zoë", "None", False)], "shed": []}


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).parent / "f77b8bb", tmp_path / "old")


def rules(gallery):
    return {
        door.name: [(rule.name, str(rule.hours), rule.on_closed_days) for rule in gallery.rules.at(door.id)]
        for door in gallery.doors.all()
    }


def assert_whole(gallery, front):
    assert [(one.name, one.external_id, one.groups, one.badge_only) for one in gallery.people.all()] == [
        ("Grace", "E-2", ("Cleaners",), True),
        ("Zoë", "E-1", ("Staff",), False),
    ]
    assert {badge.number for badge in gallery.badges.all()} == {"12:1", "12:2"}
    settings = gallery.doors.named("lab").settings
    assert (settings.mode, settings.cooldown_s, settings.alert_picture) == ("face_alone", 9, True)
    assert [(str(one.day), one.door) for one in gallery.calendar.closed_days()] == [
        ("2030-12-24", front),
        ("2030-12-25", None),
    ]
    assert [(one.event.door, one.event.camera, one.event.person) for one in gallery.visits.page()] == [
        (name, name, "Zoë") for name in ("shed", "lab", front)
    ]
    assert gallery.doors.named(front).first_name == "front"  # And so its MQTT topics.
    history = [entry.action for entry in gallery.audit.entries(gallery.doors.named(front).id)]
    assert history[:4] == ["camera_paired", "access_gained", "access_gained", "day_closed"]


def test_the_gallery_is_migrated_whole_and_its_earlier_backup_changes_no_door(old, database_url):
    move_to_postgresql(old / "server", database_url)
    with Gallery.open(old / "server", database_url, create=False) as gallery:
        for _ in range(2):
            assert_whole(gallery, "lobby")
            assert rules(gallery) == {"lobby": AT_THE_FRONT, "front": [], **OTHER_RULES}
            cameras = [(one.name, one.door.name, one.revoked) for one in gallery.cameras.all()]
            assert cameras == [(name, name, name == "gate") for name in ("front", "gate", "lab", "lobby")]
            restore(Actor(gallery), old / "monday.backup", KEEP_VISITS)
        waiting = gallery.outbox.claim(
            gallery.database.rows(outbox.select())[0].destination, timedelta(minutes=1)
        )
        assert waiting.event.door_id == gallery.visits.get(waiting.event.id).event.door_id is not None
        assert library(gallery).identify(ENROLMENTS[0]).person == "Zoë"
        assert visit(gallery, recognised(gallery.people.named("Zoë")), "lab").allowed


def test_the_backup_restores_whole_but_for_what_the_list_of_withdrawn_ids_has(old, database_url):
    (old / "server/gallery.sqlite3").unlink()
    with Gallery.open(old / "server", database_url) as gallery:
        restore(Actor(gallery), old / "monday.backup", KEEP_VISITS)
        assert_whole(gallery, "front")
        assert rules(gallery) == {"front": AT_THE_FRONT, **OTHER_RULES}
        assert [one.name for one in gallery.cameras.all() if not one.revoked] == ["front"]


@pytest.mark.parametrize(
    ("stored", "migrated"),
    [
        (["04:a2:b3:c4", "visitor_7"], ["77771716", "visitor_7"]),
        (["04:a2:b3:c4", "77771716"], ["04:a2:b3:c4", "77771716"]),
    ],
)
def test_a_serial_number_that_was_kept_as_text_becomes_the_cards_unless_that_is_held(old, stored, migrated):
    with closing(sqlite3.connect(old / "server/gallery.sqlite3")) as connection, connection:
        change = "UPDATE badges SET number = ?, digest = ? WHERE number = ?"
        connection.executemany(change, [(new, digest(new), f"12:{at}") for at, new in enumerate(stored, 1)])
    with Gallery.open(old / "server", create=False) as gallery:
        assert [badge.number for badge in gallery.badges.among(migrated)] == migrated
